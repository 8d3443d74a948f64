// Statements and whole functions. A jump becomes nothing, `else`, `break` or `continue` where it
// can, and `goto` only where it must.
#include "codegen/ir/writer.h"

#include <string.h>

enum { DEEPEST_ELSE = 6 };

// Which jumps need no `goto` at some place.
typedef struct exits {
  const gs_node *by_falling, *by_break, *by_continue;
  int else_depth;
} exits;

static void write_region(gs_writer *w, const gs_region *region, int start, int end, exits exits);

// The target's joined values are marked with their positions.
static bool is_joined_before(const gs_node *node, const gs_node *target, int position) {
  return node->op == GS_OP_JOINED && node->target == target && node->mark < position;
}

static void assign_joined(gs_writer *w, const gs_node *jump) {
  const gs_node *target = jump->target;
  const char **sources = GS_NEW_ARRAY(w->printer.context, const char *, jump->operands.count);
  for (int i = 0; i < target->joined.count; i++) target->joined.items[i]->mark = i;
  for (int i = 0; i < jump->operands.count; i++) {
    gs_type type = target->joined.items[i]->type;
    sources[i] = gs_value_text(w, gs_operand(jump, i), type);
    if (!is_joined_before(gs_operand(jump, i), target, i)) continue;
    const char *saved = gs_format(w->printer.context, "previous%d", ++w->label_count);
    gs_write_line(w, "%s %s = %s;", gs_type_name(type), saved, sources[i]);
    sources[i] = saved;
  }
  for (int i = 0; i < jump->operands.count; i++) {
    const gs_node *joined = target->joined.items[i];
    if (gs_operand(jump, i) != joined)
      gs_write_line(w, "%s = %s;", gs_value_text(w, joined, joined->type), sources[i]);
  }
}

static const char *label(gs_writer *w, const gs_node *target) {
  gs_placement *placement = gs_placement_of(&w->printer, target);
  if (!placement->name)
    placement->name = gs_format(w->printer.context, "%s%d",
                                target->op == GS_OP_LOOP ? "again" : "done", ++w->label_count);
  return placement->name;
}

static bool has_label(const gs_writer *w, const gs_node *target) {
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
static void advance_on_exit(gs_writer *w, const gs_node *exit) {
  const gs_node *walk = w->printer.walk, *again = GS_LAST(walk->body->nodes);
  for (int i = 0; again->target == walk && i < walk->joined.count; i++) {
    const gs_node *joined = walk->joined.items[i], *next = gs_operand(again, i);
    if (gs_placement_of(&w->printer, joined)->is_read_at_finish ||
        !is_defined_before(walk, next, exit))
      continue;
    if (gs_is_constant(next) || gs_placement_of(&w->printer, next)->storage != GS_STORAGE_INLINE)
      gs_write_line(w, "%s = %s;", gs_value_text(w, joined, joined->type),
                    gs_value_text(w, next, joined->type));
  }
}

static void write_jump(gs_writer *w, const gs_node *jump, exits exits) {
  const gs_node *target = jump->target;
  assign_joined(w, jump);
  if (target == w->walk_exit) advance_on_exit(w, jump);
  if (target == w->printer.walk)
    gs_write_line(w, "return GS_AGAIN;");
  else if (target == w->walk_exit)
    gs_write_line(w, "return GS_DONE;");
  else if (target == exits.by_falling)
    return;
  else if (target == exits.by_continue)
    gs_write_line(w, "continue;");
  else if (target == exits.by_break)
    gs_write_line(w, "break;");
  else
    gs_write_line(w, "goto %s;", label(w, target));
}

static void write_block(gs_writer *w, const gs_node *block, exits outer) {
  GS_EACH(joined, block->joined) gs_write_definition(w, *joined, NULL);
  int opening = w->lines.count;
  gs_write_line(w, "{");
  write_region(w, block->body, 0, block->body->nodes.count,
               (exits){block, outer.by_break, outer.by_continue, 0});
  if (!has_label(w, block)) {
    w->lines.items[opening] = NULL;
    return;
  }
  gs_write_line(w, "}");
  gs_write_line(w, "%s:;", label(w, block));
}

static void start_loop(gs_writer *w, const gs_node *loop) {
  for (int i = 0; i < loop->joined.count; i++)
    gs_write_definition(w, loop->joined.items[i],
                        gs_value_text(w, gs_operand(loop, i), loop->joined.items[i]->type));
}

static void write_loop(gs_writer *w, const gs_node *loop, exits outer) {
  start_loop(w, loop);
  gs_write_line(w, "for (;;) {");
  int opening = w->lines.count;
  GS_PUSH(w->printer.context, w->lines, NULL);
  write_region(w, loop->body, 0, loop->body->nodes.count, (exits){loop, outer.by_falling, loop, 0});
  if (has_label(w, loop))
    w->lines.items[opening] = gs_format(w->printer.context, "%s:;", label(w, loop));
  gs_write_line(w, "}");
}

static bool ends_line_list(const gs_writer *w, const char *text) {
  return GS_LAST(w->lines) && strcmp(GS_LAST(w->lines), text) == 0;
}

// A lone jump goes on the line of its `if`.
static void close_branch(gs_writer *w, int opening) {
  const char *only = w->lines.count == opening + 2 ? GS_LAST(w->lines) : NULL;
  if (!only || (strcmp(only, "break;") != 0 && strcmp(only, "continue;") != 0 &&
                strncmp(only, "goto ", strlen("goto ")) != 0)) {
    gs_write_line(w, "}");
    return;
  }
  const char *head = w->lines.items[opening];
  w->lines.count = opening;
  gs_write_line(w, "%.*s%s", (int)strlen(head) - 1, head, only);
}

// Returns true if it also wrote the rest of the region, as the `else`.
static bool write_branch(gs_writer *w, const gs_region *region, int at, int end, exits outer) {
  const gs_node *branch = region->nodes.items[at];
  const gs_node *last = GS_LAST(branch->body->nodes);
  const gs_node *block =
      outer.by_falling && outer.by_falling->op == GS_OP_BLOCK ? outer.by_falling : NULL;
  bool has_else =
      block && outer.else_depth < DEEPEST_ELSE && (last->target == block || last->op == GS_OP_LOOP);
  exits inner = {has_else ? block : NULL, outer.by_break, outer.by_continue, outer.else_depth + 1};
  int opening = w->lines.count;
  gs_write_line(w, "if (%s) {", gs_value_text(w, gs_operand(branch, 0), GS_BOOL));
  write_region(w, branch->body, 0, branch->body->nodes.count, inner);
  if (has_else) {
    if (w->lines.count > opening + 1)
      gs_write_line(w, "} else {");
    else
      w->lines.items[opening] = gs_format(w->printer.context, "if (%s) {",
                                          gs_print_negation(&w->printer, gs_operand(branch, 0)));
    write_region(w, region, at + 1, end, inner);
    if (ends_line_list(w, "} else {")) w->lines.count--;
  }
  close_branch(w, opening);
  return has_else;
}

static void write_statement(gs_writer *w, const gs_node *node, exits exits) {
  switch (node->op) {
  case GS_OP_BLOCK: write_block(w, node, exits); break;
  case GS_OP_LOOP: write_loop(w, node, exits); break;
  case GS_OP_JUMP: write_jump(w, node, exits); break;
  default: gs_write_operation(w, node); break;
  }
}

static void write_region(gs_writer *w, const gs_region *region, int start, int end, exits exits) {
  for (int i = start; i < end; i++) {
    const gs_node *node = region->nodes.items[i];
    if (node->type != GS_VOID && gs_placement_of(&w->printer, node)->storage == GS_STORAGE_INLINE)
      continue;
    if (node->op != GS_OP_BLOCK && node->op != GS_OP_JUMP && node->op != GS_OP_RETURN)
      gs_write_source(w, node->span);
    if (node->op != GS_OP_IF)
      write_statement(w, node, exits);
    else if (write_branch(w, region, i, end, exits))
      return;
  }
}

static bool is_callers_list(const gs_writer *w, int local) {
  if (!w->function) return false;
  GS_EACH(slot, w->function->lists)
    if (*slot == local) return true;
  return false;
}

// These stay apart from all other state, which indexing at run time would drag into memory too.
static void declare_lists(gs_writer *w, gs_region *region, const char *prefix, const char *suffix) {
  gs_program *program = w->printer.program;
  const bool *is_used = gs_ir_used_locals(program, region);
  int opening = w->lines.count;
  gs_write_line(w, "%sstruct {", prefix);
  for (int i = 0; i < program->locals.count; i++) {
    const gs_ir_local *list = &program->locals.items[i];
    if (is_callers_list(w, i))
      gs_write_line(w, "%s *%s;", gs_type_name(list->type), gs_local_name(program, i));
    else if (is_used[i])
      gs_write_line(w, "%s %s[%d];", gs_type_name(list->type), gs_local_name(program, i),
                    list->length);
  }
  if (w->lines.count > opening + 1)
    gs_write_line(w, "} %s;", suffix);
  else if (*prefix)
    w->lines.items[opening] = gs_format(program->context, "%schar %s;", prefix, suffix);
  else
    w->lines.count--;
}

void gs_write_function_body(gs_writer *w, gs_region *region) {
  declare_lists(w, region, "", "lists[1]");
  for (int i = 0; i < w->printer.program->locals.count; i++) {
    if (!is_callers_list(w, i)) continue;
    const char *name = gs_local_name(w->printer.program, i);
    gs_write_line(w, "lists->%s = %s;", name, name);
  }
  gs_write_declarations(w, GS_STORAGE_HOISTED, GS_PHASE_BEGIN);
  write_region(w, region, 0, region->nodes.count, (exits){0});
  gs_write_line(w, "}");
}

static void write_phase(gs_writer *w, const char *name, gs_phase phase, const gs_region *region,
                        int start, int end) {
  gs_write_line(w, "%s", "");
  gs_write_line(w, "GS_FN gs_flow %s(gs_thread *t, gs_state *s, gs_lists *lists) {", name);
  w->has_failure = false;
  int opening = w->lines.count;
  gs_write_line(w, "{");
  gs_write_declarations(w, GS_STORAGE_HOISTED, phase);
  write_region(w, region, start, end, (exits){0});
  if (phase == GS_PHASE_BEGIN) {
    start_loop(w, w->printer.walk);
    gs_write_line(w, "return GS_AGAIN;");
  }
  if (w->has_failure) {
    gs_write_line(w, "}");
    gs_write_line(w, "failed:");
    gs_write_line(w, "gs_report_failure(t);");
    gs_write_line(w, "const gs_state cleared = {0};");
    gs_write_line(w, "*s = cleared;"); // or the old state stays in registers up to the last check
    gs_write_line(w, "return GS_FAILED;");
  } else {
    w->lines.items[opening] = NULL;
  }
  gs_write_line(w, "}");
}

static void write_phases(gs_writer *w, gs_region *body, int walk) {
  const gs_region *step = w->printer.walk->body;
  w->walk_exit = body->nodes.items[walk];
  w->after_failure = "goto failed";
  gs_write_line(w, "typedef struct {");
  gs_write_declarations(w, GS_STORAGE_STATE, GS_PHASE_BEGIN);
  if (ends_line_list(w, "typedef struct {")) gs_write_line(w, "char unused;");
  gs_write_line(w, "} gs_state;");
  declare_lists(w, body, "typedef ", "gs_lists");
  write_phase(w, "gs_begin", GS_PHASE_BEGIN, body, 0, walk);
  write_phase(w, "gs_step", GS_PHASE_STEP, step, 0, step->nodes.count);
  write_phase(w, "gs_finish", GS_PHASE_FINISH, body, walk + 1, body->nodes.count);
}

void gs_print_sample(gs_text *out, gs_program *program, int walk, bool has_lane_math) {
  gs_writer w = {.printer = gs_printer_for(program, program->body, walk)};
  w.printer.has_lane_math = has_lane_math;
  if (walk >= 0) {
    write_phases(&w, program->body, walk);
  } else {
    gs_write_line(&w, "GS_FN gs_flow gs_sample(gs_thread *t, const gs_inputs *inputs) {");
    gs_write_function_body(&w, program->body);
  }
  gs_add_written(out, &w);
}

static void print_operation(gs_text *out, gs_program *program, int reducer, bool is_adding) {
  const gs_ir_reducer *combining = &program->reducers.items[reducer];
  const char *name = gs_reducer_name(program, reducer);
  gs_region *body = is_adding ? combining->add : combining->combine;
  gs_writer w = {.printer = gs_printer_for(program, body, -1)};
  w.printer.combining = combining;
  w.printer.is_adding = is_adding;
  gs_write_line(&w, "GS_FN %s_cell %s_%s(%s_cell a, %s_%s b) {", name, name,
                is_adding ? "add" : "combine", name, name, is_adding ? "item" : "cell");
  gs_write_function_body(&w, body);
  gs_add_written(out, &w);
}

void gs_print_combine(gs_text *out, gs_program *program, int reducer) {
  print_operation(out, program, reducer, false);
  if (program->reducers.items[reducer].add) print_operation(out, program, reducer, true);
}
