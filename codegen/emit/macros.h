// The macros of the templates and the emitter, whose names all start with GS_.
//
// Those that only name a value or a phrase stay in the emitted text. Those that write code are
// expanded: a reader should not have to paste names together, and unused parts can then be dropped.
// They are the ones that paste tokens, call an argument, ignore arguments, are empty, use another
// such macro, or are just another name for a name.
#ifndef GS_CODEGEN_EMIT_MACROS_H
#define GS_CODEGEN_EMIT_MACROS_H

#include "codegen/emit/c_tokens.h"
#include "support/list.h"
#include "support/map.h"
#include "support/text.h"

typedef struct gs_macro {
  GS_LIST(gs_c_token) parameters;
  const char *body, *body_end;
  bool takes_arguments, is_expanded;
  bool ignores_rest; // its parameters end in `...`, as those do that a list is applied to
  bool is_uncertain; // it depends on a condition that only the compiler can decide
} gs_macro;

// Start with `(gs_macros){.context = context}`.
typedef struct gs_macros {
  gs_context *context;
  gs_map by_name;
} gs_macros;

// `name` is the token after `#define` or `#undef`.
void gs_define_macro(gs_macros *macros, gs_c_token name, bool is_uncertain);
void gs_undefine_macro(gs_macros *macros, gs_c_token name);
const gs_macro *gs_find_macro(const gs_macros *macros, gs_c_token name);

// Copies text without directives. Expansions keep their macros' lines.
void gs_expand_macros(const gs_macros *macros, gs_text *out, const char *start, const char *end);

#endif
