// Checks the IR's rules: the shape of regions, operand types, and that values precede their uses.
#include "codegen/passes/passes.h"

// An IF, BLOCK or LOOP that is being checked. Its `mark` is its place among those.
typedef struct scope {
  int depth;       // the length of `available` where it opens
  bool is_left;    // by some jump
  gs_nodes common; // the values that all its jumps so far have in common
} scope;

typedef struct verifier {
  gs_program *program;
  const char *after_pass;
  gs_nodes available; // the values computed on every path to here, oldest first
  bool *is_available; // by id; for a BLOCK or LOOP, whether it is open
  GS_LIST(scope) scopes;
} verifier;

static void require(const verifier *v, bool holds, const gs_node *node, const char *rule) {
  if (holds) return;
  gs_throw_internal(v->program->context, "after %s, node %d (%s) breaks the rule that %s",
                    v->after_pass, node->id, gs_ops[node->op].name, rule);
}

static bool same_kind(gs_type a, gs_type b) {
  return a == b || (gs_is_integer(a) && gs_is_integer(b));
}

static void verify_operation(const verifier *v, const gs_node *node) {
  gs_type first = gs_operand(node, 0)->type;
  GS_EACH(operand, node->operands) {
    gs_type type = (*operand)->type;
    int needed = type == GS_BOOL     ? GS_TAKES_BOOL
                 : gs_is_float(type) ? GS_TAKES_FLOAT
                                     : GS_TAKES_INT;
    require(v, gs_has_flag(node, needed), node, "operands have a type that the operation takes");
    bool is_mixed = node->type == GS_BOOL && gs_is_integer(type) != gs_is_integer(first) &&
                    type != GS_BOOL && first != GS_BOOL;
    require(v, same_kind(type, first) || is_mixed, node, "operands agree in type");
  }
  require(v, same_kind(node->type, gs_has_flag(node, GS_GIVES_BOOL) ? GS_BOOL : first), node,
          "the result's type follows from the operands");
}

static void verify_joined(const verifier *v, const gs_node *node, const gs_node *target) {
  require(v, node->operands.count == target->joined.count, node,
          "each joined value gets an operand");
  for (int i = 0; i < node->operands.count; i++)
    require(v, same_kind(gs_operand(node, i)->type, target->joined.items[i]->type), node,
            "joined values keep their type");
}

static void verify_types(const verifier *v, const gs_node *node) {
  int expected = gs_ops[node->op].operand_count;
  require(v, expected == GS_ANY_COUNT || expected == gs_own_operand_count(node), node,
          "it has its number of operands");
  if (gs_has_flag(node, GS_TAKES_BOOL | GS_TAKES_INT | GS_TAKES_FLOAT)) verify_operation(v, node);
  gs_type first = node->operands.count > 0 ? gs_operand(node, 0)->type : GS_VOID;
  switch (node->op) {
  case GS_OP_SELECT:
    require(v,
            first == GS_BOOL && same_kind(gs_operand(node, 1)->type, node->type) &&
                same_kind(gs_operand(node, 2)->type, node->type),
            node, "it picks between values of its own type");
    break;
  case GS_OP_IF:
  case GS_OP_CHECK:
  case GS_OP_ASSUME: require(v, first == GS_BOOL, node, "conditions are boolean"); break;
  case GS_OP_TO_INT:
    require(v, gs_is_float(first) && gs_is_integer(node->type), node,
            "it turns a float into an integer");
    break;
  case GS_OP_TO_FLOAT:
    require(v, first != GS_BOOL && gs_is_float(node->type), node, "it turns a number into a float");
    break;
  case GS_OP_LOOKUP:
  case GS_OP_LOAD:
  case GS_OP_STORE:
  case GS_OP_CLAIM:
  case GS_OP_LOCAL_LOAD:
  case GS_OP_LOCAL_STORE:
  case GS_OP_REDUCE: require(v, gs_is_integer(first), node, "positions are integers"); break;
  case GS_OP_LOOP: verify_joined(v, node, node); break;
  case GS_OP_JUMP: verify_joined(v, node, node->target); break;
  default: break;
  }
}

static void add_available(verifier *v, gs_node *node) {
  GS_PUSH(v->program->scratch, v->available, node);
  v->is_available[node->id] = true;
}

static void forget_since(verifier *v, int depth) {
  while (v->available.count > depth)
    v->is_available[v->available.items[--v->available.count]->id] = false;
}

static void note_exit(verifier *v, gs_node *block) {
  require(v, v->scopes.count > 0, block, "a jump stands inside its target");
  scope *left = &v->scopes.items[block->mark];
  gs_nodes *common = &left->common;
  for (int i = left->depth; !left->is_left && i < v->available.count; i++)
    GS_PUSH(v->program->scratch, *common, v->available.items[i]);
  left->is_left = true;
  while (common->count > 0 && !v->is_available[GS_LAST(*common)->id]) common->count--;
}

static void verify_region(verifier *v, const gs_region *region, const gs_node *owner);

static void verify_nested(verifier *v, gs_node *node) {
  node->mark = v->scopes.count;
  GS_PUSH(v->program->scratch, v->scopes, (scope){.depth = v->available.count});
  if (node->op == GS_OP_LOOP)
    GS_EACH(joined, node->joined) add_available(v, *joined);
  v->is_available[node->id] = true;
  verify_region(v, node->body, node);
  v->is_available[node->id] = false;
  scope closed = v->scopes.items[--v->scopes.count];
  forget_since(v, closed.depth);
  if (node->op != GS_OP_BLOCK) return;
  require(v, closed.is_left, node, "some jump leaves a block");
  GS_EACH(value, closed.common) add_available(v, *value);
  GS_EACH(joined, node->joined) add_available(v, *joined);
}

static void verify_region(verifier *v, const gs_region *region, const gs_node *owner) {
  if (owner) require(v, region->nodes.count > 0, owner, "no region is empty");
  GS_IR_EACH(at, region) {
    gs_node *node = *at;
    require(v, gs_has_flag(node, GS_IS_FINAL) == (node == GS_LAST(region->nodes)), node,
            "exactly the last node of a region is final");
    require(v, !gs_has_flag(node, GS_IS_LEAF), node, "leaves are in no region");
    GS_EACH(operand, node->operands) {
      bool is_ready = gs_has_flag(*operand, GS_IS_LEAF) || v->is_available[(*operand)->id];
      require(v, is_ready && (*operand)->type != GS_VOID, node,
              "operands are computed before their use");
    }
    verify_types(v, node);
    if (node->op == GS_OP_JUMP) {
      require(v, v->is_available[node->target->id], node, "a jump lies inside its target");
      if (node->target->op == GS_OP_BLOCK) note_exit(v, node->target);
    }
    if (node->body) verify_nested(v, node);
    if (node->type != GS_VOID) add_available(v, node);
    if (node->op == GS_OP_CALL)
      GS_EACH(result, node->joined) add_available(v, *result);
  }
}

void gs_verify(gs_program *program, gs_region *region, const char *after_pass) {
  gs_level level = gs_level_of(program->scratch);
  verifier v = {.program = program,
                .after_pass = after_pass,
                .is_available = GS_NEW_ARRAY(program->scratch, bool, program->node_count)};
  verify_region(&v, region, NULL);
  gs_release(program->scratch, level);
}
