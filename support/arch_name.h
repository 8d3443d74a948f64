// The names of GPU architectures.
#ifndef GS_SUPPORT_ARCH_NAME_H
#define GS_SUPPORT_ARCH_NAME_H

// 90 for "sm_90" or "sm_90a"; 0 for what is no architecture's name.
int gs_cuda_arch_number(const char *arch);

#endif
