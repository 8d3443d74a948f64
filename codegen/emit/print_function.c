// The functions of gs.noinline, and their calls. Results come back in a struct, with whether the
// sample has failed.
#include "codegen/ir/writer.h"

static const gs_ir_function *callee_of(const gs_program *program, const gs_node *call) {
  return &program->functions.items[call->slot];
}

typedef struct needs {
  const gs_program *program;
  bool thread;
} needs;

static void note_need(gs_node *node, void *data) {
  needs *n = data;
  switch (node->op) {
  case GS_OP_JUMP:
  case GS_OP_RETURN:
  case GS_OP_LOCAL_LOAD:
  case GS_OP_LOCAL_STORE: break;
  case GS_OP_CALL: n->thread |= callee_of(n->program, node)->needs_thread; break;
  default: n->thread |= !node->body && !gs_has_flag(node, GS_IS_PURE); break;
  }
}

static void add_item(gs_text *list, const char *item) {
  gs_text_format(list, "%s%s", list->length > 0 ? ", " : "", item);
}

void gs_write_call(gs_writer *w, const gs_node *call) {
  const gs_program *program = w->printer.program;
  const gs_ir_function *function = callee_of(program, call);
  gs_context *context = w->printer.context;
  gs_text given = {.context = context};
  if (function->needs_thread) add_item(&given, "t");
  for (int i = 0; i < call->operands.count; i++)
    add_item(&given, gs_value_text(w, gs_operand(call, i), function->arguments.items[i]->type));
  GS_EACH(slot, call->lists)
    add_item(&given, gs_format(context, "lists->%s", gs_local_name(program, *slot)));
  const char *name = gs_function_name(program, call->slot);
  int number = ++w->label_count;
  gs_write_line(w, "const %s_results results%d = %s(%s);", name, number, name,
                gs_text_string(&given));
  if (function->can_fail)
    gs_write_failure_if(w, gs_format(context, "results%d.has_failed", number));
  GS_EACH(result, call->joined)
    gs_write_definition(w, *result,
                        gs_format(context, "results%d.value%d", number, (int)(*result)->integer));
}

void gs_write_results(gs_writer *w, const gs_node *end) {
  const gs_program *program = w->printer.program;
  gs_text values = {.context = w->printer.context};
  add_item(&values, "false");
  for (int i = 0; i < end->operands.count; i++)
    add_item(&values, gs_value_text(w, gs_operand(end, i), w->function->result_types.items[i]));
  gs_write_line(w, "const %s_results results = {%s};",
                gs_function_name(program, (int)(w->function - program->functions.items)),
                gs_text_string(&values));
  gs_write_line(w, "return results;");
}

static void write_heading(gs_writer *w, const char *name) {
  const gs_program *program = w->printer.program;
  const gs_ir_function *function = w->function;
  gs_write_line(w, "typedef struct {");
  gs_write_line(w, "bool has_failed;");
  for (int i = 0; i < function->result_types.count; i++)
    gs_write_line(w, "%s value%d;", gs_type_name(function->result_types.items[i]), i);
  gs_write_line(w, "} %s_results;", name);
  gs_write_line(w, "%s", "");
  gs_text taken = {.context = w->printer.context};
  if (function->needs_thread) add_item(&taken, "gs_thread *t");
  GS_EACH(argument, function->arguments)
    add_item(&taken, gs_format(taken.context, "%s %s", gs_type_name((*argument)->type),
                               gs_value_text(w, *argument, (*argument)->type)));
  GS_EACH(slot, function->lists)
    add_item(&taken,
             gs_format(taken.context, "%s *%s", gs_type_name(program->locals.items[*slot].type),
                       gs_local_name(program, *slot)));
  gs_write_line(w, "GS_CALLED_FN %s_results %s(%s) {", name, name,
                taken.length > 0 ? gs_text_string(&taken) : "void");
}

static void print_function(gs_text *out, gs_program *program, int slot) {
  gs_ir_function *function = &program->functions.items[slot];
  const char *name = gs_function_name(program, slot);
  needs n = {.program = program};
  gs_ir_walk(function->body, note_need, &n);
  function->needs_thread = n.thread;
  gs_level level = gs_level_of(program->scratch);
  gs_writer w = {.printer = gs_printer_for(program, function->body, -1),
                 .function = function,
                 .after_failure = "return failed"};
  write_heading(&w, name);
  int opening = w.lines.count;
  gs_write_line(&w, "const %s_results failed = {true};", name);
  gs_write_function_body(&w, function->body);
  gs_write_line(&w, "%s", "");
  function->can_fail = w.has_failure;
  if (!w.has_failure) w.lines.items[opening] = NULL;
  gs_add_written(out, &w);
  gs_release(program->scratch, level);
}

void gs_print_functions(gs_text *out, gs_program *program) {
  for (int i = 0; i < program->functions.count; i++) {
    gs_ir_renumber(program, program->functions.items[i].body); // a printer has room for each id
    print_function(out, program, i);
  }
  if (program->functions.count > 0) gs_ir_renumber(program, NULL);
}
