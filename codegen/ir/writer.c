#include "codegen/ir/writer.h"

#include <string.h>

void gs_write_line(gs_writer *w, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = gs_format_list(w->printer.context, format, arguments);
  va_end(arguments);
  GS_PUSH(w->printer.context, w->lines, text);
}

void gs_write_source(gs_writer *w, gs_span span) {
  if (!span.source || (span.source == w->quoted.source && span.line == w->quoted.line)) return;
  gs_context *scratch = w->printer.program->scratch;
  gs_level level = gs_level_of(scratch);
  gs_write_line(w, "%s", gs_quotation(scratch, span));
  gs_release(scratch, level);
  w->quoted = span;
}

void gs_write_definition(gs_writer *w, const gs_node *node, const char *initial) {
  const gs_placement *placement = gs_placement_of(&w->printer, node);
  const char *type = gs_type_name(node->type);
  if (placement->storage != GS_STORAGE_LOCAL) {
    if (initial) gs_write_line(w, "%s = %s;", gs_value_text(w, node, node->type), initial);
  } else if (initial) {
    gs_write_line(w, "%s %s = %s;", type, placement->name, initial);
  } else {
    gs_write_line(w, "%s %s;", type, placement->name);
  }
}

static const char *word_of(gs_writer *w, const char *text, gs_type type) {
  const char *kind = type == GS_F32 ? "f32" : type == GS_F64 ? "f64" : "integer";
  return gs_format(w->printer.context, "gs_from_%s(%s)", kind, text);
}

static const char *as_word(gs_writer *w, const gs_node *node) {
  return word_of(w, gs_value_text(w, node, node->type), node->type);
}

const char *gs_failure_statement(gs_writer *w, const gs_node *node) {
  static const char *const functions[] = {"gs_fail", "gs_fail_with", "gs_fail_with_two"};
  gs_text text = {.context = w->printer.context};
  if (w->printer.combining)
    return gs_format(text.context, "return gs_combine_failure = %d, a;", node->slot + 1);
  int first = node->op == GS_OP_CHECK;
  w->has_failure = true;
  gs_text_format(&text, "%s %s(t, %d", w->after_failure ? "{" : "return",
                 functions[node->operands.count - first], node->slot);
  for (int i = first; i < node->operands.count; i++)
    gs_text_format(&text, ", %s", as_word(w, gs_operand(node, i)));
  gs_text_add(&text, ");");
  if (w->after_failure) gs_text_format(&text, " %s; }", w->after_failure);
  return gs_text_string(&text);
}

void gs_write_failure_if(gs_writer *w, const char *condition) {
  w->has_failure = true;
  gs_write_line(w, "if (%s) %s;", condition,
                w->after_failure ? w->after_failure : "return GS_FAILED");
}

// Declares an item that holds the node's operands from `first` on, and returns its name.
static const char *record(gs_writer *w, const gs_node *node, int first,
                          const gs_ir_reducer *reducer) {
  gs_text fields = {.context = w->printer.context};
  for (int i = 0; i < reducer->fields.count; i++)
    gs_text_format(&fields, "%s%s", i ? ", " : "",
                   gs_value_text(w, gs_operand(node, first + i), reducer->fields.items[i].type));
  const char *name = gs_format(fields.context, "record%d", ++w->label_count);
  int slot = (int)(reducer - w->printer.program->reducers.items);
  const char *type =
      gs_reducer_kinds[reducer->kind].words
          ? "gs_weighted_item"
          : gs_format(fields.context, "%s_cell", gs_reducer_name(w->printer.program, slot));
  gs_write_line(w, "%s %s = {%s};", type, name, gs_text_string(&fields));
  return name;
}

// The same for what a model's own `add` takes.
static const char *own_item(gs_writer *w, const gs_node *node, const gs_ir_reducer *reducer) {
  gs_text values = {.context = w->printer.context};
  for (int i = 0; i < reducer->item_types.count; i++)
    gs_text_format(&values, "%s%s", i ? ", " : "",
                   2 + i < node->operands.count
                       ? gs_value_text(w, gs_operand(node, 2 + i), reducer->item_types.items[i])
                       : "0");
  const char *name = gs_format(values.context, "item%d", ++w->label_count);
  gs_write_line(w, "%s_item %s = {%s};", gs_reducer_name(w->printer.program, node->slot), name,
                gs_text_string(&values));
  return name;
}

static void write_reduce(gs_writer *w, const gs_node *node) {
  const gs_ir_reducer *reducer = &w->printer.program->reducers.items[node->slot];
  const char *name = gs_reducer_name(w->printer.program, node->slot);
  bool takes_record = reducer->kind == GS_REDUCER_MODEL || reducer->kind == GS_REDUCER_COLLECT ||
                      reducer->fields.count > 1;
  const char *item = reducer->add ? own_item(w, node, reducer)
                     : takes_record
                         ? record(w, node, 2, reducer)
                         : gs_value_text(w, gs_operand(node, 2), reducer->fields.items[0].type);
  const gs_node *cell = gs_operand(node, 1);
  if (reducer->kind == GS_REDUCER_COLLECT)
    gs_write_line(w, "%s_collect(t, %s);", name, item);
  else
    gs_write_line(w, "%s_reduce(t, %s, %s, %s);", name,
                  gs_value_text(w, gs_operand(node, 0), GS_I32), gs_value_text(w, cell, cell->type),
                  item);
}

// Nothing that follows counts on a number being finite, so streamed rows may go on past that check.
static void write_check(gs_writer *w, const gs_node *check) {
  const gs_printer *p = &w->printer;
  bool may_defer =
      p->program->fetches.count > 0 && !p->combining && gs_operand(check, 0)->op == GS_OP_IS_FINITE;
  gs_write_line(w, "if (%s%s) %s", gs_print_negation(p, gs_operand(check, 0)),
                may_defer ? " && !gs_defers_failure(t)" : "", gs_failure_statement(w, check));
}

static void write_claim(gs_writer *w, const gs_node *claim) {
  const gs_node *stored = claim->operands.count > 3 ? GS_LAST(claim->operands) : NULL;
  gs_text call = {.context = w->printer.context};
  gs_text_format(&call, "gs_may_%s(t->args->launch.shadows, %s, %s", stored ? "write" : "read",
                 gs_value_text(w, gs_operand(claim, 1), GS_I64),
                 gs_value_text(w, gs_operand(claim, 2), GS_I64));
  if (stored)
    gs_text_format(&call, ", %s, %s", as_word(w, stored),
                   word_of(w, gs_print_place(&w->printer, claim), stored->type));
  gs_text_add(&call, ")");
  gs_write_definition(w, claim, gs_text_string(&call));
}

static void write_nan_note(gs_writer *w, const gs_node *trap) {
  gs_type type = gs_operand(trap, 0)->type;
  gs_write_line(w, "gs_note_nan%s(t, %d, %s, %s, %s);", type == GS_F32 ? "f" : "", trap->slot,
                gs_value_text(w, gs_operand(trap, 0), type),
                gs_value_text(w, gs_operand(trap, 1), type),
                gs_value_text(w, gs_operand(trap, 2), type));
}

void gs_write_operation(gs_writer *w, const gs_node *node) {
  const gs_printer *p = &w->printer;
  switch (node->op) {
  case GS_OP_CHECK: write_check(w, node); break;
  case GS_OP_CLAIM: write_claim(w, node); break;
  case GS_OP_BEGIN_LOG:
    gs_write_line(w, "gs_begin_log(&t->args->launch.logs, %s);",
                  gs_value_text(w, gs_operand(node, 0), GS_I64));
    break;
  case GS_OP_PRINT:
    gs_write_line(w, "gs_print(&t->args->launch.logs, %s, %d, %s);",
                  gs_value_text(w, gs_operand(node, 0), GS_I64), node->slot,
                  as_word(w, gs_operand(node, 1)));
    break;
  case GS_OP_TRAP_NAN: write_nan_note(w, node); break;
  case GS_OP_REPORT_NAN: gs_write_failure_if(w, "gs_takes_noted_nan(t)"); break;
  case GS_OP_CALL: gs_write_call(w, node); break;
  case GS_OP_FAIL: gs_write_line(w, "%s", gs_failure_statement(w, node)); break;
  case GS_OP_REDUCE: write_reduce(w, node); break;
  case GS_OP_RETURN:
    if (w->function)
      gs_write_results(w, node);
    else
      gs_write_line(w, "return %s;", p->combining ? record(w, node, 0, p->combining) : "GS_DONE");
    break;
  case GS_OP_STORE:
  case GS_OP_LOCAL_STORE:
    gs_write_line(w, "%s = %s;", gs_print_place(p, node),
                  gs_value_text(w, gs_operand(node, 1), gs_operand(node, 1)->type));
    break;
  default: gs_write_definition(w, node, gs_print_computation(p, node)); break;
  }
}

void gs_write_declarations(gs_writer *w, gs_storage storage, gs_phase phase) {
  GS_EACH(node, w->printer.values) {
    const gs_placement *placement = gs_placement_of(&w->printer, *node);
    if (placement->storage == storage && (storage == GS_STORAGE_STATE || placement->phase == phase))
      gs_write_line(w, "%s %s;", gs_type_name((*node)->type), placement->name);
  }
}

void gs_add_written(gs_text *out, const gs_writer *w) {
  int depth = 0;
  GS_EACH(at, w->lines) {
    const char *text = *at;
    if (!text) continue;
    if (text[0] == '}') depth--;
    gs_text_format(out, "%*s%s\n", text[0] ? 2 * depth : 0, "", text);
    if (text[0] && text[0] != '/' && text[strlen(text) - 1] == '{') depth++;
  }
}
