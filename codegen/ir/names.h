// Turns a model's names and text into identifiers and comments. Whatever they hold, they stay text.
#ifndef GS_CODEGEN_IR_NAMES_H
#define GS_CODEGEN_IR_NAMES_H

#include "codegen/ir/ir.h"

// Letters, digits and underscores only, and clear of the names that C and the templates use.
const char *gs_identifier(gs_context *context, const char *name);
// Safe after `//`.
const char *gs_comment(gs_context *context, const char *text);
// The comment that goes before the code of a Lua line.
const char *gs_quotation(gs_context *context, gs_span span);

const char *gs_kernel_name(const gs_program *program);
const char *gs_param_name(const gs_program *program, int slot);
const char *gs_array_name(const gs_program *program, int slot);
const char *gs_table_name(const gs_program *program, int slot);
const char *gs_local_name(const gs_program *program, int slot);
const char *gs_function_name(const gs_program *program, int slot);
const char *gs_reducer_name(const gs_program *program, int slot);
const char *gs_field_name(const gs_program *program, const gs_ir_reducer *reducer, int field);
const char *gs_element_type_name(gs_element element);

#endif
