#include "codegen/emit/usage.h"

// A name is looked up in a scope: the file's, one class's, or that of all classes' members.
enum { FILE_SCOPE = 0, MEMBER_SCOPE = 1 };

typedef struct symbol {
  gs_c_definitions definitions;
  bool is_used, is_needed_by_model;
} symbol;

typedef struct search {
  gs_context *context;
  const char *late_type;
  gs_map symbols;
  gs_c_definitions pending;
} search;

static symbol *find(const search *s, uint64_t name, uintptr_t scope) {
  return gs_map_get(&s->symbols, name + scope);
}

static void declare(search *s, gs_c_definition *definition, uintptr_t scope) {
  GS_EACH(name, definition->names) {
    symbol *known = find(s, *name, scope);
    if (!known) {
      known = GS_NEW(s->context, symbol);
      gs_map_put(s->context, &s->symbols, *name + scope, known);
    }
    GS_PUSH(s->context, known->definitions, definition);
  }
}

static void use(search *s, gs_c_definition *definition) {
  if (definition->is_used || (definition->owner && !definition->owner->is_used)) return;
  definition->is_used = true;
  GS_PUSH(s->context, s->pending, definition);
}

static void use_symbol(search *s, symbol *used) {
  if (!used || used->is_used) return;
  used->is_used = true;
  GS_EACH(definition, used->definitions) use(s, *definition);
}

static bool selects_member(gs_c_token token) {
  return gs_c_is(token, ".") || gs_c_is(token, "->") || gs_c_is(token, "::");
}

static void use_names_in(search *s, const gs_c_definition *definition) {
  const char *end = definition->kind == GS_DEFINES_CLASS ? definition->body : definition->end;
  bool is_member = false, is_tag = false; // a pointer to `struct tag` needs no definition
  GS_EACH_C_TOKEN(token, definition->start, end) {
    if (token.kind == GS_C_NAME && !(is_tag && gs_c_is(gs_c_token_at(token.end), "*"))) {
      uint64_t name = gs_c_hash(token);
      use_symbol(s, find(s, name, is_member ? MEMBER_SCOPE : FILE_SCOPE));
      if (definition->owner && !is_member)
        use_symbol(s, find(s, name, (uintptr_t)definition->owner));
    }
    if (token.kind != GS_C_NEWLINE) is_member = selects_member(token);
    is_tag = gs_c_is(token, "struct");
  }
}

// Code may have named a member before its class came into use.
static void use_named_members(search *s, const gs_c_definition *owner) {
  GS_EACH(member, owner->members) {
    if ((*member)->names.count == 0) use(s, *member);
    GS_EACH(name, (*member)->names)
      if (find(s, *name, MEMBER_SCOPE)->is_used) use(s, *member);
  }
}

bool gs_head_mentions(const gs_c_definition *definition, const char *name) {
  if (!definition->body) return false;
  GS_EACH_C_TOKEN(token, definition->start, definition->body)
    if (gs_c_is(token, name)) return true;
  return false;
}

static void need(search *s, gs_c_definition *definition) {
  if (definition->is_needed_by_model) return;
  definition->is_needed_by_model = true;
  GS_PUSH(s->context, s->pending, definition);
}

// A helper function gets only a prototype, so its body needs nothing yet.
static void need_names_in(search *s, const gs_c_definition *definition) {
  bool is_head_enough = definition->kind == GS_DEFINES_CLASS ||
                        (definition->kind == GS_DEFINES_FUNCTION && !definition->owner &&
                         !definition->section->is_model);
  GS_EACH_C_TOKEN(token, definition->start, is_head_enough ? definition->body : definition->end) {
    symbol *named = token.kind == GS_C_NAME ? find(s, gs_c_hash(token), FILE_SCOPE) : NULL;
    if (!named || !named->is_used || named->is_needed_by_model) continue;
    named->is_needed_by_model = true;
    if (s->late_type && gs_c_is(token, s->late_type)) continue;
    GS_EACH(each, named->definitions)
      if (!s->late_type || !gs_head_mentions(*each, s->late_type)) need(s, *each);
  }
  GS_EACH(member, definition->members)
    if ((*member)->is_used) need(s, *member);
}

static bool is_kernel(const gs_c_definition *definition) {
  return definition->kind == GS_DEFINES_FUNCTION &&
         gs_c_is(gs_c_token_at(definition->start), "extern");
}

// An #include, or the call of a macro that was not expanded.
static bool may_declare_anything(const gs_c_definition *definition) {
  return definition->names.count == 0;
}

void gs_find_usage(gs_context *context, gs_c_definitions all, const char *late_type) {
  search s = {.context = context, .late_type = late_type};
  GS_EACH(definition, all) {
    declare(&s, *definition, FILE_SCOPE);
    GS_EACH(member, (*definition)->members) {
      declare(&s, *member, MEMBER_SCOPE);
      declare(&s, *member, (uintptr_t)*definition);
    }
    if (is_kernel(*definition) || may_declare_anything(*definition)) use(&s, *definition);
  }
  while (s.pending.count > 0) {
    const gs_c_definition *definition = s.pending.items[--s.pending.count];
    use_names_in(&s, definition);
    use_named_members(&s, definition);
  }
  GS_EACH(at, all)
    if (((*at)->is_used && (*at)->section->is_model) || may_declare_anything(*at)) need(&s, *at);
  while (s.pending.count > 0) need_names_in(&s, s.pending.items[--s.pending.count]);
}
