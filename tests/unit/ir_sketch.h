// Builds small programs by hand, for the tests of the passes. Nothing that it builds is folded.
#ifndef GS_TESTS_UNIT_IR_SKETCH_H
#define GS_TESTS_UNIT_IR_SKETCH_H

#include "codegen/passes/passes.h"
#include "tests/unit/check.h"

typedef struct sketch {
  gs_context context;
  gs_program program;
  gs_builder builder;
} sketch;

typedef void (*sketch_test)(sketch *s);

static inline gs_node *integer(sketch *s, int64_t value) {
  return gs_ir_integer(&s->program, value);
}
static inline gs_node *real(sketch *s, double value) {
  return gs_ir_float(&s->program, s->program.real, value);
}
static inline gs_node *row(sketch *s) {
  return gs_ir_input(&s->program, GS_OP_ROW, GS_I64, 0);
}

// A new param, which may have any value of its type.
static inline gs_node *unknown(sketch *s, gs_type type) {
  gs_element element = type == GS_I64 ? GS_ELEMENT_I64 : GS_ELEMENT_F64;
  GS_PUSH(&s->context, s->program.params, (gs_ir_param){"p", type, element});
  return gs_ir_input(&s->program, GS_OP_PARAM, type, s->program.params.count - 1);
}

static inline gs_node *node(sketch *s, gs_op op, gs_type type, gs_node *a, gs_node *b) {
  return gs_ir_emit(&s->builder, op, type, a, b);
}
static inline gs_node *pure(sketch *s, gs_op op, gs_node *a, gs_node *b) {
  return node(s, op, gs_ops[op].flags & GS_GIVES_BOOL ? GS_BOOL : a->type, a, b);
}
static inline gs_node *draw(sketch *s) {
  return node(s, GS_OP_UNIFORM, s->program.real, NULL, NULL);
}
static inline gs_node *finish(sketch *s) {
  return node(s, GS_OP_RETURN, GS_VOID, NULL, NULL);
}

// Adds a value to a reducer, which no pass may drop. `observed` is what it adds now.
static inline gs_node *observe(sketch *s, gs_node *value) {
  return gs_ir_append(&s->builder, gs_ir_new(&s->builder, GS_OP_REDUCE, GS_VOID, integer(s, 0),
                                             integer(s, 0), value));
}
static inline gs_node *observed(const gs_node *reduce) {
  return gs_operand(reduce, 2);
}

static inline int new_site(sketch *s, bool is_essential) {
  GS_PUSH(&s->context, s->program.sites,
          (gs_site){.message = "failed", .calls = "", .is_essential = is_essential});
  return s->program.sites.count - 1;
}

static inline gs_node *check(sketch *s, gs_node *condition) {
  gs_node *made = node(s, GS_OP_CHECK, GS_VOID, condition, NULL);
  made->slot = new_site(s, false);
  return made;
}

// Goes on inside a new IF, BLOCK or LOOP, until `leave`.
static inline gs_node *enter(sketch *s, gs_op op, gs_node *operand) {
  gs_node *opened = node(s, op, GS_VOID, operand, NULL);
  s->builder.region = opened->body;
  return opened;
}
static inline void leave(sketch *s, const gs_node *opened) {
  s->builder.region = opened->region;
}

static inline gs_node *joined(sketch *s, gs_node *target, gs_type type) {
  return gs_ir_add_joined(&s->builder, target, type);
}

static inline gs_node *jump(sketch *s, gs_node *target, gs_node *a, gs_node *b) {
  gs_node *made = node(s, GS_OP_JUMP, GS_VOID, a, b);
  made->target = target;
  return made;
}

static inline gs_node *jump_if(sketch *s, gs_node *condition, gs_node *target, gs_node *value) {
  gs_node *branch = enter(s, GS_OP_IF, condition);
  gs_node *made = jump(s, target, value, NULL);
  leave(s, branch);
  return made;
}

static inline int new_array(sketch *s, int64_t rows, bool is_written) {
  GS_PUSH(&s->context, s->program.arrays,
          (gs_ir_array){.name = "a", .rows = rows, .is_written = is_written});
  return s->program.arrays.count - 1;
}

static inline gs_node *load(sketch *s, int array, gs_node *offset) {
  gs_node *made = node(s, GS_OP_LOAD, GS_F64, offset, NULL);
  made->slot = array;
  made->element = GS_ELEMENT_F64;
  return made;
}

static inline void verify(sketch *s) {
  gs_verify(&s->program, s->program.body, "the test");
}

static inline void run(sketch *s, void (*pass)(gs_program *program, gs_region *region)) {
  verify(s);
  pass(&s->program, s->program.body);
  verify(s);
}

typedef struct listing {
  gs_context *context;
  gs_nodes nodes;
} listing;

static inline void list_node(gs_node *visited, void *data) {
  listing *l = data;
  GS_PUSH(l->context, l->nodes, visited);
}

// The body's nodes, with those in nested regions, in program order.
static inline gs_nodes all_nodes(sketch *s) {
  listing l = {.context = &s->context};
  gs_ir_walk(s->program.body, list_node, &l);
  return l.nodes;
}

static inline int count(sketch *s, gs_op op) {
  gs_nodes nodes = all_nodes(s);
  int found = 0;
  GS_EACH(each, nodes) found += (*each)->op == op;
  return found;
}

static inline gs_node *only(sketch *s, gs_op op) {
  CHECK_INT(count(s, op), 1);
  gs_node **each = all_nodes(s).items;
  while ((*each)->op != op) each++;
  return *each;
}

// In program order; -1 if the node is gone.
static inline int position(sketch *s, const gs_node *wanted) {
  gs_nodes nodes = all_nodes(s);
  GS_EACH(each, nodes)
    if (*each == wanted) return (int)(each - nodes.items);
  return -1;
}
static inline bool is_kept(sketch *s, const gs_node *wanted) {
  return position(s, wanted) >= 0;
}

typedef struct sketch_call {
  sketch_test test;
  sketch *s;
} sketch_call;

static inline void call_sketch_test(void *data) {
  const sketch_call *call = data;
  call->test(call->s);
}

// What `test` throws, or NULL.
static inline const char *error_of(sketch *s, sketch_test test) {
  return gs_protect(&s->context, call_sketch_test, &(sketch_call){test, s}) ? NULL
                                                                            : s->context.error;
}

// Gives each test an empty program.
static inline void run_tests(const sketch_test *tests, int test_count) {
  static const gs_source source = {"model.lua", "local x\n", sizeof "local x", GS_ROLE_MODEL};
  for (int i = 0; i < test_count; i++) {
    gs_region body = {0};
    sketch s = {
        .program = {.real = GS_F64, .uniform_bits = 32, .lanes = 1, .row_limit = GS_MAX_ROWS}};
    s.program.context = &s.context;
    s.program.scratch = gs_new_scratch(&s.context);
    s.program.body = &body;
    s.builder = (gs_builder){&s.program, &body, {.source = &source, .line = 1}};
    const char *error = error_of(&s, tests[i]);
    CHECK_THAT(!error, "test %d: %s", i + 1, error);
    gs_context_free(&s.context);
  }
}

#endif
