// The IR as text, for `gpusimc --emit ir`.
#include "codegen/passes/passes.h"
#include "support/text.h"

#include <inttypes.h>

static void dump_value(gs_text *out, const gs_node *node) {
  if (!gs_has_flag(node, GS_IS_LEAF))
    gs_text_format(out, "%%%s.%d", node->name ? node->name : "", node->id);
  else if (!gs_is_constant(node))
    gs_text_format(out, "%s[%d]", gs_ops[node->op].name, node->slot);
  else if (gs_is_float(node->type))
    gs_text_format(out, "%.17g:%s", node->number, gs_type_name(node->type));
  else if (node->type == GS_BOOL)
    gs_text_add(out, node->integer ? "true" : "false");
  else
    gs_text_format(out, "%" PRId64, node->integer);
}

static void dump_definition(gs_text *out, const gs_node *node) {
  dump_value(out, node);
  gs_text_format(out, ":%s ", gs_type_name(node->type));
}

static bool has_slot(const gs_node *node) {
  gs_op op = node->op;
  return (op >= GS_OP_LOOKUP && op <= GS_OP_LOCAL_STORE) || op == GS_OP_REDUCE ||
         op == GS_OP_CHECK || op == GS_OP_FAIL || op == GS_OP_CLAIM || op == GS_OP_PRINT ||
         op == GS_OP_TRAP_NAN || op == GS_OP_CALL || (op == GS_OP_UNIFORM && node->slot);
}

static void dump_region(gs_text *out, const gs_region *region, int depth) {
  GS_IR_EACH(at, region) {
    const gs_node *node = *at;
    gs_text_format(out, "%*s", 2 * depth, "");
    if (node->type != GS_VOID) dump_definition(out, node);
    GS_EACH(joined, node->joined) dump_definition(out, *joined);
    if (node->type != GS_VOID || node->joined.count > 0) gs_text_add(out, "= ");
    gs_text_add(out, gs_ops[node->op].name);
    if (has_slot(node)) gs_text_format(out, "[%d]", node->slot);
    if (node->op == GS_OP_BLOCK || node->op == GS_OP_LOOP) gs_text_format(out, " @%d", node->id);
    if (node->op == GS_OP_JUMP) gs_text_format(out, " @%d", node->target->id);
    GS_EACH(operand, node->operands) {
      gs_text_add(out, operand == node->operands.items ? " " : ", ");
      dump_value(out, *operand);
    }
    gs_text_add(out, "\n");
    if (node->body) dump_region(out, node->body, depth + 1);
  }
}

const char *gs_dump(gs_program *program) {
  gs_text out = {.context = program->context};
  gs_text_add(&out, "sample\n");
  dump_region(&out, program->body, 1);
  for (int i = 0; i < program->functions.count; i++) {
    gs_text_format(&out, "function[%d]\n", i);
    dump_region(&out, program->functions.items[i].body, 1);
  }
  GS_EACH(reducer, program->reducers) {
    if (!reducer->combine) continue;
    gs_text_format(&out, "combine %s\n", reducer->name);
    dump_region(&out, reducer->combine, 1);
    if (!reducer->add) continue;
    gs_text_format(&out, "add %s\n", reducer->name);
    dump_region(&out, reducer->add, 1);
  }
  return gs_text_string(&out);
}
