// The statements that read the same whether a function runs one sample or a group.
#ifndef GS_CODEGEN_IR_WRITER_H
#define GS_CODEGEN_IR_WRITER_H

#include "codegen/emit/printer.h"

typedef struct gs_writer {
  gs_printer printer;
  GS_LIST(const char *) lines; // unindented; NULL for one that turned out not to be needed
  gs_span quoted;
  int label_count;
  const gs_node *walk_exit;       // the BLOCK around the walk
  const gs_ir_function *function; // the one being written, if any
  const char *after_failure;      // a statement; NULL where GS_FAILED is returned
  bool has_failure;               // in this phase
} gs_writer;

static inline const char *gs_value_text(const gs_writer *w, const gs_node *node, gs_type type) {
  return gs_print_value(&w->printer, node, type);
}

void gs_write_line(gs_writer *w, const char *format, ...) GS_PRINTF(2);
// Quotes a line of the Lua, unless it was the last one quoted.
void gs_write_source(gs_writer *w, gs_span span);
// Declares a value if it is local, and sets it unless `initial` is NULL.
void gs_write_definition(gs_writer *w, const gs_node *node, const char *initial);
// Any node that is no branch.
void gs_write_operation(gs_writer *w, const gs_node *node);
// The statement with which a CHECK or FAIL ends its function.
const char *gs_failure_statement(gs_writer *w, const gs_node *node);
// For a failure that the thread has noted already.
void gs_write_failure_if(gs_writer *w, const char *condition);
void gs_write_call(gs_writer *w, const gs_node *call);
// The RETURN of a function.
void gs_write_results(gs_writer *w, const gs_node *end);
// All that follows the opening brace.
void gs_write_function_body(gs_writer *w, gs_region *region);
void gs_write_declarations(gs_writer *w, gs_storage storage, gs_phase phase);
void gs_add_written(gs_text *out, const gs_writer *w);

#endif
