// The shape of the tree. Locals are shown with their slots, as in "x0".
#include "support/text.h"
#include "tests/unit/syntax_check.h"

static const char *const OPERATORS[] = {
    "+",    "-",  "*", "%",  "^",  "/", "//", "&", "|",  "~",   "<<",  ">>", "neg",
    "bnot", "..", "#", "==", "~=", "<", "<=", ">", ">=", "not", "and", "or"};
static const char *const STATEMENTS[] = {"local",  "localfn", "set",    "stat", "do",
                                         "if",     "while",   "repeat", "for",  "forin",
                                         "return", "break",   "goto",   "label"};

static void show_block(gs_text *out, gs_block block);
static void show_exprs(gs_text *out, gs_expr_list list);

static void show_variables(gs_text *out, gs_variable_list list) {
  GS_EACH(item, list) gs_text_format(out, " %s%d", (*item)->name, (*item)->slot);
}

static void show_expr(gs_text *out, const gs_expr *expr) {
  if (!expr) return;
  switch (expr->kind) {
  case GS_EXPR_NIL: gs_text_add(out, " nil"); return;
  case GS_EXPR_TRUE: gs_text_add(out, " true"); return;
  case GS_EXPR_FALSE: gs_text_add(out, " false"); return;
  case GS_EXPR_VARARG: gs_text_add(out, " ..."); return;
  case GS_EXPR_INTEGER: gs_text_format(out, " %d", (int)expr->as.integer); return;
  case GS_EXPR_FLOAT: gs_text_format(out, " %.1f", expr->as.number); return;
  case GS_EXPR_STRING: gs_text_format(out, " '%s'", expr->as.string.bytes); return;
  case GS_EXPR_VARIABLE:
    gs_text_format(out, " %s%d", expr->as.variable->name, expr->as.variable->slot);
    return;
  case GS_EXPR_INDEX:
    if (expr->as.index.object->kind == GS_EXPR_VARIABLE &&
        !expr->as.index.object->as.variable->owner) {
      gs_text_format(out, " %s", expr->as.index.key->as.string.bytes);
      return;
    }
    gs_text_add(out, " (index");
    show_expr(out, expr->as.index.object);
    show_expr(out, expr->as.index.key);
    break;
  case GS_EXPR_CALL:
    gs_text_add(out, expr->as.call.method ? " (method" : " (call");
    show_expr(out, expr->as.call.callee);
    show_expr(out, expr->as.call.method);
    show_exprs(out, expr->as.call.arguments);
    break;
  case GS_EXPR_FUNCTION:
    gs_text_format(out, " (fn %s", expr->as.function->name ? expr->as.function->name : "?");
    show_variables(out, expr->as.function->parameters);
    if (expr->as.function->is_vararg) gs_text_add(out, " ...");
    show_block(out, expr->as.function->body);
    break;
  case GS_EXPR_TABLE:
    gs_text_add(out, " (table");
    for (int i = 0; i < expr->as.table.count; i++) {
      show_expr(out, expr->as.table.items[i].key);
      if (expr->as.table.items[i].key) gs_text_add(out, ":");
      show_expr(out, expr->as.table.items[i].value);
    }
    break;
  case GS_EXPR_UNARY:
  case GS_EXPR_BINARY:
    gs_text_format(out, " (%s", OPERATORS[expr->as.operation.kind]);
    show_expr(out, expr->as.operation.left);
    show_expr(out, expr->as.operation.right);
    break;
  case GS_EXPR_PARENS:
    gs_text_add(out, " (parens");
    show_expr(out, expr->as.inner);
    break;
  }
  gs_text_add(out, ")");
}

static void show_exprs(gs_text *out, gs_expr_list list) {
  GS_EACH(item, list) show_expr(out, *item);
}

static void show_stat(gs_text *out, const gs_stat *stat) {
  gs_text_format(out, " %s", STATEMENTS[stat->kind]);
  switch (stat->kind) {
  case GS_STAT_LOCAL:
  case GS_STAT_LOCAL_FUNCTION:
    show_variables(out, stat->as.local.variables);
    gs_text_add(out, " =");
    show_exprs(out, stat->as.local.values);
    break;
  case GS_STAT_ASSIGN:
    show_exprs(out, stat->as.assign.targets);
    gs_text_add(out, " =");
    show_exprs(out, stat->as.assign.values);
    break;
  case GS_STAT_CALL: show_expr(out, stat->as.call); break;
  case GS_STAT_DO: show_block(out, stat->as.block); break;
  case GS_STAT_IF:
    show_expr(out, stat->as.branch.condition);
    show_block(out, stat->as.branch.then);
    show_block(out, stat->as.branch.otherwise);
    break;
  case GS_STAT_WHILE:
  case GS_STAT_REPEAT:
  case GS_STAT_NUMERIC_FOR:
  case GS_STAT_GENERIC_FOR:
    show_variables(out, stat->as.loop.variables);
    show_exprs(out, stat->as.loop.values);
    show_block(out, stat->as.loop.body);
    break;
  case GS_STAT_RETURN: show_exprs(out, stat->as.results); break;
  case GS_STAT_BREAK: break;
  case GS_STAT_GOTO: gs_text_format(out, " @%d", stat->as.target->span.offset); break;
  case GS_STAT_LABEL: gs_text_format(out, " %s@%d", stat->as.label, stat->span.offset); break;
  }
}

static void show_block(gs_text *out, gs_block block) {
  gs_text_add(out, " {");
  GS_EACH(item, block) show_stat(out, *item);
  gs_text_add(out, " }");
}

static const char *const SHAPES[][2] = {
    {"return;", "return"},
    {"return nil, true, false, 1, 2.5, 's', ...", "return nil true false 1 2.5 's' ..."},
    {"return a or b and c < d | e ~ f & g << h .. i + j * -k ^ l",
     "return (or a (and b (< c (| d (~ e (& f (<< g (.. h (+ i (* j (neg (^ k l))))))))))))"},
    {"return a - b - c, a .. b .. c, a ^ b ^ -c",
     "return (- (- a b) c) (.. a (.. b c)) (^ a (^ b (neg c)))"},
    {"return a / b // c % d >> e", "return (>> (% (// (/ a b) c) d) e)"},
    {"return a == b ~= c <= d > e >= f", "return (>= (> (<= (~= (== a b) c) d) e) f)"},
    {"return not #~a == b", "return (== (not (# (bnot a))) b)"},
    {"return (f()).x[1]", "return (index (index (parens (call f)) 'x') 1)"},
    {"f(1, 2)'s'{}; o:m()", "stat (call (call (call f 1 2) 's') (table)) stat (method o 'm')"},
    {"return {a, b = 1; [c] = 2, d == 3,}", "return (table a 'b': 1 c: 2 (== d 3))"},
    {"a, b.c = 1, 2", "set a (index b 'c') = 1 2"},
    {"local x, y local x = x return x", "local x0 y1 = local x2 = x0 return x2"},
    {"do local x end return x", "do { local x0 = } return x"},
    {"local _ENV = t return x", "local _ENV0 = t return (index _ENV0 'x')"},
    {"if a then b() elseif c then else d() end",
     "if a { stat (call b) } { if c { } { stat (call d) } }"},
    {"while a do break end", "while a { break }"},
    {"repeat local x until x", "repeat x0 { local x0 = }"},
    {"for i = i, 2, 3 do return i end", "for i0 i 2 3 { return i0 }"},
    {"for k, v in f, k do end", "forin k0 v1 f k { }"},
    {"local function f(a, ...) return f end", "localfn f0 = (fn f a0 ... { return f0 })"},
    {"local f = function() return f end", "local f0 = (fn f { return f })"},
    {"function M.a:f(x) end", "set (index (index M 'a') 'f') = (fn M.a:f self0 x1 { })"},
    {"M.f, t[1] = function() end, function() end",
     "set (index M 'f') (index t 1) = (fn M.f { }) (fn ? { })"},
    {"return {f = function() end}", "return (table 'f': (fn f { }))"},
    {"::a:: do goto a end", "label a@0 do { goto @0 }"},
    {"goto a local x ::a:: ; ::b::", "goto @15 local x0 = label a@15 label b@23"},
    {"do goto a ::a:: end goto a ::a::", "do { goto @10 label a@10 } goto @27 label a@27"},
};

static void test_shapes(gs_context *context) {
  for (int i = 0; i < GS_COUNT(SHAPES); i++) {
    gs_text out = {.context = context};
    show_block(&out, parse(context, SHAPES[i][0])->body);
    CHECK_STRING(gs_text_string(&out), gs_format(context, " { %s }", SHAPES[i][1]));
  }
}

static void test_spans(gs_context *context) {
  static const char *const cases[][2] = {
      {"return a + b", "+ b"},
      {"return -a", "-a"},
      {"return a.b", "b"},
      {"return a[b]", "[b]"},
      {"return a.b(c)", "b(c)"},
      {"return a:b{}", "b{}"},
      {"return a[b](c)", "(c)"},
      {"return (a)", "(a)"},
      {"return function() end", "function() end"},
  };
  for (int i = 0; i < GS_COUNT(cases); i++) {
    const gs_expr *expr = parse(context, cases[i][0])->body.items[0]->as.results.items[0];
    CHECK_STRING(cases[i][0] + expr->span.offset, cases[i][1]);
  }
}

static void test_variables(gs_context *context) {
  const gs_function *chunk =
      parse(context, "local a <const>, b <close>, c = 7, nil, 9\n"
                     "return function() return function() return c, a, c, g end end");
  gs_variable **locals = chunk->body.items[0]->as.local.variables.items;
  CHECK_INT(chunk->slot_count, 3);
  CHECK_INT(locals[0]->constant->as.integer, 7);
  CHECK(locals[1]->is_to_be_closed && !locals[1]->constant && !locals[2]->constant);
  CHECK(locals[2]->owner == chunk);
  const gs_function *middle = chunk->children.items[0];
  const gs_function *users[] = {middle, middle->children.items[0]};
  for (int i = 0; i < GS_COUNT(users); i++) {
    gs_variable_list upvalues = users[i]->upvalues;
    CHECK_INT(upvalues.count, 3);
    CHECK(upvalues.items[0] == locals[2] && upvalues.items[1] == locals[0]);
    CHECK(upvalues.items[2] == chunk->upvalues.items[0] && !upvalues.items[2]->owner);
  }
}

static void test_all(void *context) {
  test_shapes(context);
  test_spans(context);
  test_variables(context);
}

int main(void) {
  gs_context context = {0};
  CHECK_THAT(gs_protect(&context, test_all, &context), "%s", context.error);
  gs_context_free(&context);
}
