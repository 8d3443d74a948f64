// Compile errors, run-time checks and budgets.
#include "dsl/eval/eval.h"
#include "support/text.h"

#include <string.h>

enum { MOST_CALLERS = 8, MOST_STEPS = 40000000, MOST_NODES = 4000000, MOST_STACK_BYTES = 4 << 20 };
enum { SPENDINGS_A_POLL = 1024 };
static const size_t MOST_BYTES = (size_t)2 << 30; // which leaves as much to the passes

static gs_role relevance(gs_span span) {
  return span.source ? span.source->role : GS_ROLE_NONE;
}

void gs_at(gs_eval *ev, gs_span span) {
  ev->span = span;
  ev->builder.span = relevance(span) >= relevance(ev->frame->blamed) ? span : ev->frame->blamed;
  ev->builder.span.maker = relevance(span);
}

const char *gs_where(gs_eval *ev, gs_span span) {
  return gs_span_position(ev->context, span);
}

typedef struct call_chain {
  gs_span calls[MOST_CALLERS];
  int count; // one more if some are left out
  const char *text;
} call_chain;

static bool is_same_place(gs_span a, gs_span b) {
  return a.source == b.source && a.offset == b.offset;
}

static bool is_same_chain(const call_chain *a, const call_chain *b) {
  for (int i = 0; i < MOST_CALLERS; i++)
    if (!is_same_place(a->calls[i], b->calls[i])) return false;
  return a->count == b->count;
}

static const char *describe_chain(gs_eval *ev, const call_chain *chain) {
  gs_text text = {.context = ev->context};
  for (int i = 0; i < chain->count && i < MOST_CALLERS; i++)
    gs_text_format(&text, "\n  called from %s", gs_where(ev, chain->calls[i]));
  if (chain->count > MOST_CALLERS) gs_text_add(&text, "\n  ...");
  return gs_text_string(&text);
}

// Unrolled code has many checks with the same callers, and those share one text.
static const char *callers(gs_eval *ev) {
  call_chain chain = {0};
  uint64_t hash = 0;
  gs_span last = ev->builder.span;
  for (const gs_frame *frame = ev->frame; frame; frame = frame->caller) {
    if (is_same_place(frame->call, last) || relevance(frame->call) < relevance(ev->builder.span))
      continue;
    if (++chain.count > MOST_CALLERS) break;
    last = chain.calls[chain.count - 1] = frame->call;
    hash = hash * 0x9E3779B97F4A7C15U + (uintptr_t)last.source + (uint64_t)last.offset;
  }
  const call_chain *known = gs_map_get(&ev->callers, hash);
  if (known && is_same_chain(known, &chain)) return known->text;
  chain.text = describe_chain(ev, &chain);
  gs_map_put(ev->objects, &ev->callers, hash, gs_copy(ev->objects, &chain, sizeof chain));
  return chain.text;
}

#define FORMATTED(message, ev, format)                                                             \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  const char *message = gs_format_list((ev)->context, format, arguments);                          \
  va_end(arguments)

void gs_reject(gs_eval *ev, const char *format, ...) {
  FORMATTED(message, ev, format);
  gs_span span = ev->builder.span;
  if (!span.source) gs_throw(ev->context, "%s", message);
  gs_throw(ev->context, "%s: %s%s%s", gs_where(ev, span), message,
           gs_span_excerpt(ev->context, span), callers(ev));
}

// Names the innermost loop or call that has taken most of the steps.
static _Noreturn void exhaust(gs_eval *ev, const char *budget) {
  ev->is_exhausted = true;
  const gs_loop *loop = ev->loops;
  while (loop && loop->first_step > ev->steps / 2) loop = loop->outer;
  gs_frame *frame = ev->frame;
  while (frame->first_step > ev->steps / 2) frame = frame->caller;
  bool is_loop = loop && loop->first_step >= frame->first_step;
  if (is_loop) {
    ev->builder.span = loop->span;
    ev->frame = loop->exit.frame;
  } else if (frame->blamed.source) {
    ev->builder.span = frame->blamed;
    ev->frame = frame;
  }
  gs_reject(ev,
            "the compiler's budget of %s ran out in this %s; compute what is the same for all "
            "samples outside the kernel, and unroll less",
            budget, is_loop ? "loop" : "call");
}

void gs_spend(gs_eval *ev) {
  if (++ev->spendings % SPENDINGS_A_POLL == 0) gs_throw_if_stopped(ev->context);
  if (++ev->steps > MOST_STEPS) exhaust(ev, "40 million steps");
  if (ev->program->node_count > MOST_NODES) exhaust(ev, "4 million operations");
  if (ev->context->allocated > MOST_BYTES) exhaust(ev, "2 GiB of memory");
  if (ev->stack_base - (const char *)__builtin_frame_address(0) > MOST_STACK_BYTES)
    gs_reject(ev, "calls and expressions are nested too deeply here; use a loop");
}

int gs_add_site(gs_eval *ev, gs_message message) {
  gs_site site = {ev->builder.span, message.text, callers(ev), .is_essential = false};
  for (int i = 0; i < GS_COUNT(message.numbers) && message.numbers[i]; i++)
    site.value_types[i] = message.numbers[i]->type;
  GS_PUSH(ev->context, ev->program->sites, site);
  return ev->program->sites.count - 1;
}

gs_site *gs_check(gs_eval *ev, gs_node *condition, gs_message message) {
  bool never_holds = condition == gs_ir_bool(ev->program, false);
  if (!ev->is_live || (gs_is_constant(condition) && !never_holds)) return NULL;
  gs_node *node = gs_ir_new(&ev->builder, never_holds ? GS_OP_FAIL : GS_OP_CHECK, GS_VOID,
                            never_holds ? NULL : condition, message.numbers[0], message.numbers[1]);
  node->slot = gs_add_site(ev, message);
  gs_ir_append(&ev->builder, node);
  ev->is_live = !never_holds;
  return &GS_LAST(ev->program->sites);
}

static bool is_conditional(const gs_eval *ev) {
  for (const gs_label *label = ev->labels; label; label = label->outer)
    if (label->edges.count > 0) return true;
  return ev->forks > 0;
}

gs_value gs_raise(gs_eval *ev, const char *format, ...) {
  if (!ev->is_live) return gs_nil();
  FORMATTED(message, ev, format);
  if (!is_conditional(ev)) gs_reject(ev, "%s", message);
  gs_site *site = gs_check(ev, gs_ir_bool(ev->program, false), (gs_message){.text = message});
  site->is_essential = site->is_mistake = true;
  return gs_nil();
}

gs_value gs_poison_value(gs_eval *ev, const char *format, ...) {
  FORMATTED(reason, ev, format);
  gs_poison *poison = GS_NEW(ev->context, gs_poison);
  poison->reason = reason;
  return (gs_value){GS_POISON, .poison = poison};
}

gs_value gs_unpoisoned(gs_eval *ev, gs_value value) {
  if (value.kind != GS_POISON) return value;
  if (ev->is_live) gs_reject(ev, "%s", value.poison->reason);
  return gs_nil();
}

const char *gs_describe_operand(gs_eval *ev, int index) {
  const gs_expr *expr = ev->operands[index];
  if (!expr || gs_is_library(ev->span.source)) return "";
  if (expr->kind == GS_EXPR_VARIABLE) {
    bool is_local = expr->as.variable->owner == ev->frame->closure->function;
    return gs_format(ev->context, " (%s '%s')", is_local ? "local" : "upvalue",
                     expr->as.variable->name);
  }
  if (expr->kind == GS_EXPR_STRING)
    return gs_format(ev->context, " (%s '%s')",
                     expr == ev->operands[1] && index == 0 ? "method" : "constant",
                     expr->as.string.bytes);
  if (expr->kind != GS_EXPR_INDEX || expr->as.index.key->kind != GS_EXPR_STRING) return "";
  const gs_expr *object = expr->as.index.object;
  bool is_global =
      object->kind == GS_EXPR_VARIABLE && strcmp(object->as.variable->name, "_ENV") == 0;
  return gs_format(ev->context, " (%s '%s')", is_global ? "global" : "field",
                   expr->as.index.key->as.string.bytes);
}

const char *gs_value_type_name(gs_value value) {
  if (gs_is_number(value)) return "number";
  if (gs_is_boolean(value)) return "boolean";
  if (gs_is_table(value)) return "table";
  if (gs_is_function(value)) return "function";
  if (value.kind == GS_STRING || value.kind == GS_MESSAGE) return "string";
  return value.kind == GS_HOST_OTHER ? "userdata" : "nil";
}
