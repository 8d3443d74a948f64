// Makes functions of the code between BEGIN_CALL and END_CALL, one for all places that have the
// same code. What it takes from outside becomes arguments, and what is used after it, results.
#include "codegen/passes/passes.h"

#include <string.h>
#include <xxhash.h>

// Positions count all nodes in program order. A value's `mark` is the position of its last use, and
// a BEGIN_CALL's is its own.
typedef struct extent {
  int first, last;
} extent;

typedef struct outliner {
  gs_program *program;
  int position;
  extent *list_uses; // for each local array
  gs_map exported;   // from a value inside a call to that call's result
  gs_map functions;  // by the hash of their code
} outliner;

// One place's code, in terms that do not depend on the place.
typedef struct excerpt {
  outliner *o;
  gs_context *context;
  extent extent;
  int first_own_list; // of the local arrays made during the call
  GS_LIST(uint64_t) words;
  gs_map numbers; // from a node to its number here
  gs_nodes arguments, results;
  gs_slots lists, shared_lists, sites;
} excerpt;

typedef struct known_function {
  int slot;
  uint64_t rest_of_hash;
  gs_slots sites;
} known_function;

static bool has_site(const gs_node *node) {
  return node->op == GS_OP_CHECK || node->op == GS_OP_FAIL || node->op == GS_OP_TO_INT ||
         node->op == GS_OP_TRAP_NAN;
}

static void note_uses(gs_node *node, void *data) {
  outliner *o = data;
  o->position++;
  GS_EACH(operand, node->operands) (*operand)->mark = o->position;
  node->mark = node->op == GS_OP_BEGIN_CALL ? o->position : 0;
  GS_EACH(joined, node->joined) (*joined)->mark = 0;
  if (!gs_is_list_access(node)) return;
  extent *uses = &o->list_uses[node->slot];
  *uses = (extent){uses->first ? uses->first : o->position, o->position};
}

// ---- Describing an excerpt ----

static void add_word(excerpt *e, uint64_t word) {
  GS_PUSH(e->context, e->words, word);
}

static void add_text(excerpt *e, const char *text, size_t length) {
  add_word(e, XXH3_64bits(text, length));
}

static void add_span(excerpt *e, gs_span span) {
  add_word(e, (uintptr_t)span.source);
  add_word(e, (uint64_t)span.offset);
}

static void number(excerpt *e, gs_node *node) {
  uint64_t count = e->numbers.count;
  gs_map_put(e->context, &e->numbers, (uintptr_t)node, gs_copy(e->context, &count, sizeof count));
  add_word(e, node->type);
}

static void add_reference(excerpt *e, gs_node *node) {
  if (gs_is_constant(node)) {
    add_word(e, (uintptr_t)node);
    return;
  }
  if (!gs_map_get(&e->numbers, (uintptr_t)node)) {
    number(e, node);
    GS_PUSH(e->context, e->arguments, node);
  }
  add_word(e, *(uint64_t *)gs_map_get(&e->numbers, (uintptr_t)node));
}

static void add_definition(excerpt *e, gs_node *node) {
  bool is_result = node->mark >= e->extent.last;
  if (is_result) GS_PUSH(e->context, e->results, node);
  add_word(e, (uint64_t)node->op << 1 | is_result);
  number(e, node);
}

static void add_list(excerpt *e, int slot) {
  int position = 0;
  while (position < e->lists.count && e->lists.items[position] != slot) position++;
  add_word(e, (uint64_t)position);
  if (position < e->lists.count) return;
  const gs_ir_local *list = &e->o->program->locals.items[slot];
  extent uses = e->o->list_uses[slot];
  bool is_own =
      slot >= e->first_own_list && uses.first > e->extent.first && uses.last < e->extent.last;
  GS_PUSH(e->context, e->lists, slot);
  if (!is_own) GS_PUSH(e->context, e->shared_lists, slot);
  add_word(e, list->type);
  add_word(e, is_own ? (uint64_t)list->length : 0);
}

static void add_slot(excerpt *e, const gs_node *node) {
  const gs_program *program = e->o->program;
  if (gs_is_list_access(node)) {
    add_list(e, node->slot);
  } else if (has_site(node)) {
    const gs_site *site = &program->sites.items[node->slot];
    add_span(e, site->span);
    add_text(e, site->message, strlen(site->message));
    GS_PUSH(e->context, e->sites, node->slot);
  } else if (node->op == GS_OP_PRINT) {
    const gs_ir_piece *piece = &program->pieces.items[node->slot];
    add_text(e, piece->text, piece->length);
    add_word(e, piece->type);
  } else {
    add_word(e, (uint64_t)node->slot);
  }
}

static void add_node(gs_node *node, void *data) {
  excerpt *e = data;
  add_definition(e, node);
  add_slot(e, node);
  add_word(e, (uint64_t)node->element << 1 | node->is_implicit);
  add_word(e, (uint64_t)node->turns);
  add_word(e, (uint64_t)node->operands.count);
  GS_EACH(operand, node->operands) add_reference(e, *operand);
  if (node->op == GS_OP_JUMP) add_reference(e, node->target);
  GS_EACH(slot, node->lists) add_list(e, *slot);
  GS_EACH(joined, node->joined) add_definition(e, *joined);
  add_word(e, node->body ? (uint64_t)node->body->nodes.count : 0);
}

// ---- Functions and calls ----

typedef struct renaming {
  gs_program *program;
  gs_map arguments;
} renaming;

static void use_arguments(gs_node *node, void *data) {
  const renaming *r = data;
  GS_EACH(operand, node->operands) {
    gs_node *argument = gs_map_get(&r->arguments, (uintptr_t)*operand);
    if (argument) *operand = argument;
  }
}

static int add_function(gs_program *program, const excerpt *e, gs_region *body,
                        const gs_node *begin) {
  renaming r = {.program = program};
  gs_ir_function function = {begin->name, body, .lists = e->shared_lists};
  for (int i = 0; i < e->arguments.count; i++) {
    gs_node *given = e->arguments.items[i];
    gs_node *argument = gs_ir_input(program, GS_OP_ARGUMENT, given->type, i);
    gs_map_put(e->context, &r.arguments, (uintptr_t)given, argument);
    GS_PUSH(e->context, function.arguments, argument);
  }
  gs_ir_walk(body, use_arguments, &r);
  gs_node *end =
      gs_ir_emit(&(gs_builder){program, body, begin->span}, GS_OP_RETURN, GS_VOID, NULL, NULL);
  end->lists = e->shared_lists;
  GS_EACH(result, e->results) {
    GS_PUSH(e->context, end->operands, *result);
    GS_PUSH(e->context, function.result_types, (*result)->type);
  }
  GS_PUSH(e->context, program->functions, function);
  return program->functions.count - 1;
}

// A failure in a function cannot tell who called it, so only the callers that all share are named.
static void keep_common_callers(gs_program *program, gs_slots kept, gs_slots dropped) {
  for (int i = 0; i < kept.count; i++) {
    gs_site *site = &program->sites.items[kept.items[i]];
    const char *other = program->sites.items[dropped.items[i]].calls;
    size_t common = 0;
    while (site->calls[common] && site->calls[common] == other[common]) common++;
    if (!site->calls[common] && !other[common]) continue;
    while (common > 0 && site->calls[common] != '\n') common--;
    site->calls = gs_copy(program->context, site->calls, common);
  }
}

static int function_for(outliner *o, const excerpt *e, gs_region *body, const gs_node *begin) {
  XXH128_hash_t hash = XXH3_128bits(e->words.items, e->words.count * sizeof *e->words.items);
  known_function *known = gs_map_get(&o->functions, hash.low64);
  if (known && known->rest_of_hash == hash.high64) {
    keep_common_callers(o->program, known->sites, e->sites);
    return known->slot;
  }
  known = GS_NEW(e->context, known_function);
  *known = (known_function){add_function(o->program, e, body, begin), hash.high64, e->sites};
  gs_map_put(e->context, &o->functions, hash.low64, known);
  return known->slot;
}

// Replaces the region's nodes from `begin` on by a call.
static void make_call(outliner *o, gs_region *region, const gs_node *begin) {
  gs_program *program = o->program;
  int start = region->nodes.count - 1;
  while (region->nodes.items[start] != begin) start--;
  gs_builder inside = {.program = program, .region = GS_NEW(program->context, gs_region)};
  for (int i = start + 1; i < region->nodes.count; i++)
    gs_ir_append(&inside, region->nodes.items[i]);
  region->nodes.count = start;

  excerpt e = {
      o, program->context, {begin->mark, o->position}, .first_own_list = (int)begin->integer};
  add_span(&e, begin->span);
  gs_ir_walk(inside.region, add_node, &e);
  gs_builder builder = {program, region, begin->span};
  gs_node *call = gs_ir_emit(&builder, GS_OP_CALL, GS_VOID, NULL, NULL);
  call->slot = function_for(o, &e, inside.region, begin);
  call->operands = e.arguments;
  call->lists = e.shared_lists;
  GS_EACH(value, e.results) {
    gs_node *result = gs_ir_add_joined(&builder, call, (*value)->type);
    result->integer = value - e.results.items;
    result->mark = (*value)->mark;
    result->name = (*value)->name;
    gs_map_put(program->context, &o->exported, (uintptr_t)*value, result);
  }
}

static void outline_in(outliner *o, gs_region *region) {
  gs_region before = gs_ir_take_nodes(o->program, region);
  GS_IR_EACH(at, &before) {
    gs_node *node = *at;
    o->position++;
    GS_EACH(operand, node->operands)
      while (gs_map_get(&o->exported, (uintptr_t)*operand))
        *operand = gs_map_get(&o->exported, (uintptr_t)*operand);
    if (node->body) outline_in(o, node->body);
    if (node->op == GS_OP_END_CALL)
      make_call(o, region, node->target);
    else
      gs_ir_append(&(gs_builder){.program = o->program, .region = region}, node);
  }
}

void gs_inline_calls(gs_region *region) {
  int kept = 0;
  GS_IR_EACH(at, region) {
    gs_node *node = *at;
    gs_ir_update_operands(node);
    if (node->body) gs_inline_calls(node->body);
    if (node->op == GS_OP_BARRIER)
      node->replacement = gs_operand(node, 0);
    else if (node->op != GS_OP_BEGIN_CALL && node->op != GS_OP_END_CALL)
      region->nodes.items[kept++] = node;
  }
  region->nodes.count = kept;
}

static void note_marker(gs_node *node, void *has_one) {
  *(bool *)has_one |= node->op == GS_OP_BEGIN_CALL;
}

void gs_outline_calls(gs_program *program) {
  bool has_calls = false;
  gs_ir_walk(program->body, note_marker, &has_calls);
  if (!has_calls) return;
  outliner o = {program,
                .list_uses = GS_NEW_ARRAY(program->context, extent, program->locals.count)};
  gs_ir_walk(program->body, note_uses, &o);
  o.position = 0;
  outline_in(&o, program->body);
  // A call that always fails has no end, and stays where it is.
  gs_inline_calls(program->body);
  GS_EACH(function, program->functions) gs_inline_calls(function->body);
}
