// Tells programs apart by what they compute.
#ifndef GS_CODEGEN_IR_IDENTITY_H
#define GS_CODEGEN_IR_IDENTITY_H

#include "codegen/ir/ir.h"

// A hash, in hexadecimal, of a program that no pass has changed yet. Names, source positions, the
// target and reducers' layouts do not count.
const char *gs_program_identity(gs_program *program);

#endif
