#include "codegen/passes/passes.h"

void gs_begin_logs(gs_program *program) {
  if (program->pieces.count == 0) return;
  gs_region before = *program->body;
  *program->body = (gs_region){0};
  gs_builder builder = {.program = program, .region = program->body};
  gs_ir_emit(&builder, GS_OP_BEGIN_LOG, GS_VOID, gs_ir_sample(&builder), NULL);
  GS_IR_EACH(node, &before) gs_ir_append(&builder, *node);
}
