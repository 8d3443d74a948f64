// Lua 5.4 text in, syntax tree out.
#ifndef GS_DSL_SYNTAX_PARSER_H
#define GS_DSL_SYNTAX_PARSER_H

#include "dsl/syntax/ast.h"

enum {
  // Blocks and expressions within one another. Lua itself gives up a few levels earlier.
  GS_MAX_NESTING = 200,
  // Bounds the recursion of whoever walks a tree, which chains of operators, suffixes or
  // `elseif` deepen without any nesting.
  GS_MAX_TREE_HEIGHT = 5000,
};

// Returns the main function, or throws "file:line:column: message" and an excerpt. The tree
// points into `source`.
const gs_function *gs_parse(gs_context *context, const gs_source *source);

#endif
