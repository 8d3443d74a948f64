// Statements and whole functions. A jump becomes nothing, `else`, `break` or `continue` where it
// can, and `goto` only where it must.
#include "codegen/printer.h"

#include <string.h>

enum { DEEPEST_ELSE = 6 };

typedef struct writer {
  gs_printer printer;
  GS_LIST(const char *) lines; // unindented; NULL for one that turned out not to be needed
  gs_span quoted;
  int label_count;
  const gs_node *walk_exit; // the BLOCK around the walk
  bool has_failure;         // in this phase
} writer;

// Which jumps need no `goto` at some place.
typedef struct exits {
  const gs_node *by_falling, *by_break, *by_continue;
  int else_depth;
} exits;

static void write_region(writer *w, const gs_region *region, int start, int end, exits exits);

GS_PRINTF(2) static void line(writer *w, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = gs_format_list(w->printer.context, format, arguments);
  va_end(arguments);
  GS_PUSH(w->printer.context, w->lines, text);
}

static const char *value(const writer *w, const gs_node *node, gs_type type) {
  return gs_print_value(&w->printer, node, type);
}

static void quote_source(writer *w, gs_span span) {
  if (!span.source || (span.source == w->quoted.source && span.line == w->quoted.line)) return;
  line(w, "%s", gs_quotation(w->printer.context, span));
  w->quoted = span;
}

static void define(writer *w, const gs_node *node, const char *initial) {
  const gs_placement *placement = gs_placement_of(&w->printer, node);
  const char *type = gs_type_name(node->type);
  if (placement->storage != GS_STORAGE_LOCAL) {
    if (initial) line(w, "%s = %s;", value(w, node, node->type), initial);
  } else if (initial) {
    line(w, "%s %s = %s;", type, placement->name, initial);
  } else {
    line(w, "%s %s;", type, placement->name);
  }
}

static bool is_joined_before(const gs_node *node, const gs_node *target, int position) {
  for (int i = 0; node->op == GS_OP_JOINED && i < position; i++)
    if (target->joined.items[i] == node) return true;
  return false;
}

static void assign_joined(writer *w, const gs_node *jump) {
  const gs_node *target = jump->target;
  const char **sources = GS_NEW_ARRAY(w->printer.context, const char *, jump->operands.count);
  for (int i = 0; i < jump->operands.count; i++) {
    gs_type type = target->joined.items[i]->type;
    sources[i] = value(w, gs_operand(jump, i), type);
    if (!is_joined_before(gs_operand(jump, i), target, i)) continue;
    const char *saved = gs_format(w->printer.context, "previous%d", ++w->label_count);
    line(w, "%s %s = %s;", gs_type_name(type), saved, sources[i]);
    sources[i] = saved;
  }
  for (int i = 0; i < jump->operands.count; i++) {
    const gs_node *joined = target->joined.items[i];
    if (gs_operand(jump, i) != joined)
      line(w, "%s = %s;", value(w, joined, joined->type), sources[i]);
  }
}

static const char *label(writer *w, const gs_node *target) {
  gs_placement *placement = gs_placement_of(&w->printer, target);
  if (!placement->name)
    placement->name = gs_format(w->printer.context, "%s%d",
                                target->op == GS_OP_LOOP ? "again" : "done", ++w->label_count);
  return placement->name;
}

static bool has_label(const writer *w, const gs_node *target) {
  return gs_placement_of(&w->printer, target)->name;
}

// Whether the walk's own statements define `wanted` before one of them branches to `exit`.
static bool is_defined_before(const gs_node *walk, const gs_node *wanted, const gs_node *exit) {
  bool is_defined = gs_is_constant(wanted);
  GS_IR_EACH(at, walk->body) {
    if ((*at)->op == GS_OP_IF && GS_LAST((*at)->body->nodes) == exit) return is_defined;
    is_defined |= *at == wanted;
    GS_EACH(joined, (*at)->joined) is_defined |= *joined == wanted;
  }
  return false;
}

// The last step updates the state like any other, where nothing can tell. A GPU's compiler does not
// see that the old values are dead, and would keep each in a register beside the new one.
static void advance_on_exit(writer *w, const gs_node *exit) {
  const gs_node *walk = w->printer.walk, *again = GS_LAST(walk->body->nodes);
  for (int i = 0; again->target == walk && i < walk->joined.count; i++) {
    const gs_node *joined = walk->joined.items[i], *next = gs_operand(again, i);
    if (gs_placement_of(&w->printer, joined)->is_read_at_finish ||
        !is_defined_before(walk, next, exit))
      continue;
    if (gs_is_constant(next) || gs_placement_of(&w->printer, next)->storage != GS_STORAGE_INLINE)
      line(w, "%s = %s;", value(w, joined, joined->type), value(w, next, joined->type));
  }
}

static void write_jump(writer *w, const gs_node *jump, exits exits) {
  const gs_node *target = jump->target;
  assign_joined(w, jump);
  if (target == w->walk_exit) advance_on_exit(w, jump);
  if (target == w->printer.walk)
    line(w, "return GS_AGAIN;");
  else if (target == w->walk_exit)
    line(w, "return GS_DONE;");
  else if (target == exits.by_falling)
    return;
  else if (target == exits.by_continue)
    line(w, "continue;");
  else if (target == exits.by_break)
    line(w, "break;");
  else
    line(w, "goto %s;", label(w, target));
}

static void write_block(writer *w, const gs_node *block, exits outer) {
  GS_EACH(joined, block->joined) define(w, *joined, NULL);
  int opening = w->lines.count;
  line(w, "{");
  write_region(w, block->body, 0, block->body->nodes.count,
               (exits){block, outer.by_break, outer.by_continue, 0});
  if (!has_label(w, block)) {
    w->lines.items[opening] = NULL;
    return;
  }
  line(w, "}");
  line(w, "%s:;", label(w, block));
}

static void start_loop(writer *w, const gs_node *loop) {
  for (int i = 0; i < loop->joined.count; i++)
    define(w, loop->joined.items[i], value(w, gs_operand(loop, i), loop->joined.items[i]->type));
}

static void write_loop(writer *w, const gs_node *loop, exits outer) {
  start_loop(w, loop);
  line(w, "for (;;) {");
  int opening = w->lines.count;
  GS_PUSH(w->printer.context, w->lines, NULL);
  write_region(w, loop->body, 0, loop->body->nodes.count, (exits){loop, outer.by_falling, loop, 0});
  if (has_label(w, loop))
    w->lines.items[opening] = gs_format(w->printer.context, "%s:;", label(w, loop));
  line(w, "}");
}

static bool ends_line_list(const writer *w, const char *text) {
  return GS_LAST(w->lines) && strcmp(GS_LAST(w->lines), text) == 0;
}

// A lone jump goes on the line of its `if`.
static void close_branch(writer *w, int opening) {
  const char *only = w->lines.count == opening + 2 ? GS_LAST(w->lines) : NULL;
  if (!only || (strcmp(only, "break;") != 0 && strcmp(only, "continue;") != 0 &&
                strncmp(only, "goto ", strlen("goto ")) != 0)) {
    line(w, "}");
    return;
  }
  const char *head = w->lines.items[opening];
  w->lines.count = opening;
  line(w, "%.*s%s", (int)strlen(head) - 1, head, only);
}

// Returns true if it also wrote the rest of the region, as the `else`.
static bool write_branch(writer *w, const gs_region *region, int at, int end, exits outer) {
  const gs_node *branch = region->nodes.items[at];
  const gs_node *last = GS_LAST(branch->body->nodes);
  const gs_node *block =
      outer.by_falling && outer.by_falling->op == GS_OP_BLOCK ? outer.by_falling : NULL;
  bool has_else =
      block && outer.else_depth < DEEPEST_ELSE && (last->target == block || last->op == GS_OP_LOOP);
  exits inner = {has_else ? block : NULL, outer.by_break, outer.by_continue, outer.else_depth + 1};
  int opening = w->lines.count;
  line(w, "if (%s) {", value(w, gs_operand(branch, 0), GS_BOOL));
  write_region(w, branch->body, 0, branch->body->nodes.count, inner);
  if (has_else) {
    if (w->lines.count > opening + 1)
      line(w, "} else {");
    else
      w->lines.items[opening] = gs_format(w->printer.context, "if (%s) {",
                                          gs_print_negation(&w->printer, gs_operand(branch, 0)));
    write_region(w, region, at + 1, end, inner);
    if (ends_line_list(w, "} else {")) w->lines.count--;
  }
  close_branch(w, opening);
  return has_else;
}

static const char *failure(writer *w, const gs_node *node) {
  static const char *const functions[] = {"gs_fail", "gs_fail_with", "gs_fail_with_two"};
  gs_text text = {.context = w->printer.context};
  if (w->printer.combining)
    return gs_format(text.context, "return gs_combine_failure = %d, a;", node->slot + 1);
  int first = node->op == GS_OP_CHECK;
  w->has_failure = true;
  gs_text_format(&text, "%s %s(t, %d", w->walk_exit ? "{" : "return",
                 functions[node->operands.count - first], node->slot);
  for (int i = first; i < node->operands.count; i++) {
    gs_type type = gs_operand(node, i)->type;
    const char *kind = type == GS_F32 ? "f32" : type == GS_F64 ? "f64" : "integer";
    gs_text_format(&text, ", gs_from_%s(%s)", kind, value(w, gs_operand(node, i), type));
  }
  gs_text_add(&text, w->walk_exit ? "); goto failed; }" : ");");
  return gs_text_string(&text);
}

// Declares a cell that holds the node's operands from `first` on, and returns its name.
static const char *record(writer *w, const gs_node *node, int first, const gs_ir_reducer *reducer) {
  gs_text fields = {.context = w->printer.context};
  for (int i = 0; i < reducer->fields.count; i++)
    gs_text_format(&fields, "%s%s", i ? ", " : "",
                   value(w, gs_operand(node, first + i), reducer->fields.items[i].type));
  const char *name = gs_format(fields.context, "record%d", ++w->label_count);
  int slot = (int)(reducer - w->printer.program->reducers.items);
  line(w, "%s_cell %s = {%s};", gs_reducer_name(w->printer.program, slot), name,
       gs_text_string(&fields));
  return name;
}

static void write_reduce(writer *w, const gs_node *node) {
  const gs_ir_reducer *reducer = &w->printer.program->reducers.items[node->slot];
  const char *name = gs_reducer_name(w->printer.program, node->slot);
  bool takes_record = reducer->kind == GS_REDUCER_MODEL || reducer->kind == GS_REDUCER_COLLECT;
  const char *item = takes_record ? record(w, node, 2, reducer)
                                  : value(w, gs_operand(node, 2), reducer->fields.items[0].type);
  const gs_node *cell = gs_operand(node, 1);
  if (reducer->kind == GS_REDUCER_COLLECT)
    line(w, "%s_collect(t, %s);", name, item);
  else
    line(w, "%s_reduce(t, %s, %s, %s);", name, value(w, gs_operand(node, 0), GS_I32),
         value(w, cell, cell->type), item);
}

// Nothing that follows counts on a number being finite, so streamed rows may go on past that check.
static void write_check(writer *w, const gs_node *check) {
  const gs_printer *p = &w->printer;
  bool may_defer =
      p->program->fetches.count > 0 && !p->combining && gs_operand(check, 0)->op == GS_OP_IS_FINITE;
  line(w, "if (%s%s) %s", gs_print_negation(p, gs_operand(check, 0)),
       may_defer ? " && !gs_defers_failure(t)" : "", failure(w, check));
}

static void write_statement(writer *w, const gs_node *node, exits exits) {
  const gs_printer *p = &w->printer;
  switch (node->op) {
  case GS_OP_BLOCK: write_block(w, node, exits); break;
  case GS_OP_LOOP: write_loop(w, node, exits); break;
  case GS_OP_JUMP: write_jump(w, node, exits); break;
  case GS_OP_CHECK: write_check(w, node); break;
  case GS_OP_FAIL: line(w, "%s", failure(w, node)); break;
  case GS_OP_REDUCE: write_reduce(w, node); break;
  case GS_OP_WAIT:
    line(w, "if (gs_waits(t, %s)) return GS_WAITING;", value(w, gs_operand(node, 0), GS_I32));
    break;
  case GS_OP_RETURN:
    line(w, "return %s;", p->combining ? record(w, node, 0, p->combining) : "GS_DONE");
    break;
  case GS_OP_STORE:
  case GS_OP_LOCAL_STORE:
    line(w, "%s = %s;", gs_print_place(p, node),
         value(w, gs_operand(node, 1), gs_operand(node, 1)->type));
    break;
  default: define(w, node, gs_print_computation(p, node)); break;
  }
}

static void write_region(writer *w, const gs_region *region, int start, int end, exits exits) {
  for (int i = start; i < end; i++) {
    const gs_node *node = region->nodes.items[i];
    if (node->type != GS_VOID && gs_placement_of(&w->printer, node)->storage == GS_STORAGE_INLINE)
      continue;
    if (node->op != GS_OP_BLOCK && node->op != GS_OP_JUMP && node->op != GS_OP_RETURN)
      quote_source(w, node->span);
    if (node->op != GS_OP_IF)
      write_statement(w, node, exits);
    else if (write_branch(w, region, i, end, exits))
      return;
  }
}

static void declare_all(writer *w, gs_storage storage, gs_phase phase) {
  GS_EACH(node, w->printer.values) {
    const gs_placement *placement = gs_placement_of(&w->printer, *node);
    if (placement->storage == storage && (storage == GS_STORAGE_STATE || placement->phase == phase))
      line(w, "%s %s;", gs_type_name((*node)->type), placement->name);
  }
}

static void note_local(gs_node *node, void *is_used) {
  if (node->op == GS_OP_LOCAL_LOAD) ((bool *)is_used)[node->slot] = true;
}

// These stay apart from all other state, which indexing at run time would drag into memory too.
static void declare_lists(writer *w, gs_region *region, const char *prefix, const char *suffix) {
  gs_program *program = w->printer.program;
  bool *is_used = GS_NEW_ARRAY(program->context, bool, program->locals.count);
  gs_ir_walk(region, note_local, is_used);
  int opening = w->lines.count;
  line(w, "%sstruct {", prefix);
  for (int i = 0; i < program->locals.count; i++)
    if (is_used[i])
      line(w, "%s %s[%d];", gs_type_name(program->locals.items[i].type), gs_local_name(program, i),
           program->locals.items[i].length);
  if (w->lines.count > opening + 1)
    line(w, "} %s;", suffix);
  else if (*prefix)
    w->lines.items[opening] = gs_format(program->context, "%schar %s;", prefix, suffix);
  else
    w->lines.count--;
}

static void write_whole_function(writer *w, gs_region *region) {
  declare_lists(w, region, "", "lists[1]");
  declare_all(w, GS_STORAGE_HOISTED, GS_PHASE_BEGIN);
  write_region(w, region, 0, region->nodes.count, (exits){0});
  line(w, "}");
}

static void write_phase(writer *w, const char *name, gs_phase phase, const gs_region *region,
                        int start, int end) {
  line(w, "%s", "");
  line(w, "GS_FN gs_flow %s(gs_thread *t, gs_state *s, gs_lists *lists) {", name);
  w->has_failure = false;
  int opening = w->lines.count;
  line(w, "{");
  declare_all(w, GS_STORAGE_HOISTED, phase);
  write_region(w, region, start, end, (exits){0});
  if (phase == GS_PHASE_BEGIN) {
    start_loop(w, w->printer.walk);
    line(w, "return GS_AGAIN;");
  }
  if (w->has_failure) {
    line(w, "}");
    line(w, "failed:");
    line(w, "gs_report_failure(t);");
    line(w, "const gs_state cleared = {0};");
    line(w, "*s = cleared;"); // or the old state stays in registers up to the last check
    line(w, "return GS_FAILED;");
  } else {
    w->lines.items[opening] = NULL;
  }
  line(w, "}");
}

static void write_phases(writer *w, gs_region *body, int walk) {
  const gs_region *step = w->printer.walk->body;
  w->walk_exit = body->nodes.items[walk];
  line(w, "typedef struct {");
  declare_all(w, GS_STORAGE_STATE, GS_PHASE_BEGIN);
  if (ends_line_list(w, "typedef struct {")) line(w, "char unused;");
  line(w, "} gs_state;");
  declare_lists(w, body, "typedef ", "gs_lists");
  write_phase(w, "gs_begin", GS_PHASE_BEGIN, body, 0, walk);
  write_phase(w, "gs_step", GS_PHASE_STEP, step, 0, step->nodes.count);
  write_phase(w, "gs_finish", GS_PHASE_FINISH, body, walk + 1, body->nodes.count);
}

static void add_indented(gs_text *out, const writer *w) {
  int depth = 0;
  GS_EACH(at, w->lines) {
    const char *text = *at;
    if (!text) continue;
    if (text[0] == '}') depth--;
    gs_text_format(out, "%*s%s\n", text[0] ? 2 * depth : 0, "", text);
    if (text[0] && text[0] != '/' && text[strlen(text) - 1] == '{') depth++;
  }
}

void gs_print_sample(gs_text *out, gs_program *program, int walk) {
  writer w = {.printer = gs_printer_for(program, program->body, walk)};
  if (walk >= 0) {
    write_phases(&w, program->body, walk);
  } else {
    line(&w, "GS_FN gs_flow gs_sample(gs_thread *t, const gs_inputs *inputs) {");
    write_whole_function(&w, program->body);
  }
  add_indented(out, &w);
}

void gs_print_combine(gs_text *out, gs_program *program, int reducer) {
  const gs_ir_reducer *combining = &program->reducers.items[reducer];
  const char *name = gs_reducer_name(program, reducer);
  writer w = {.printer = gs_printer_for(program, combining->combine, -1)};
  w.printer.combining = combining;
  line(&w, "GS_FN %s_cell %s_combine(%s_cell a, %s_cell b) {", name, name, name, name);
  write_whole_function(&w, combining->combine);
  add_indented(out, &w);
}
