// What tells one build of gpusim from another, and one text of a model from another.
#include "dsl/host/chunks.h"
#include "dsl/syntax/lexer.h"
#include "engine/native/modules.h"

#include <link.h>
#include <string.h>

typedef struct build_id {
  const char *bytes;
  size_t length;
} build_id;

static size_t aligned(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

static void search_notes(const char *notes, const ElfW(Phdr) * segment, build_id *id) {
  size_t alignment = segment->p_align == 8 ? 8 : 4;
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
    ElfW(Nhdr) note;
    memcpy(&note, notes + at, sizeof note);
    size_t contents = aligned(at + sizeof note + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && strcmp(notes + at + sizeof note, "GNU") == 0)
      *id = (build_id){notes + contents, note.n_descsz};
    at = aligned(contents + note.n_descsz, alignment);
  }
}

// The linker defines it in each program and library, at the start of that one's own file.
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static int build(lua_State *L) {
  const char *start = (const char *)&own_header;
  __asm__("" : "+r"(start)); // the file goes on past its header, which the compiler cannot know
  const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(start + own_header.e_phoff);
  ElfW(Addr) base = 0;
  build_id id = {0};
  for (int i = 0; i < own_header.e_phnum; i++)
    if (segments[i].p_type == PT_LOAD && segments[i].p_offset == 0) base = segments[i].p_vaddr;
  for (int i = 0; i < own_header.e_phnum; i++)
    if (segments[i].p_type == PT_NOTE)
      search_notes(start + (segments[i].p_vaddr - base), &segments[i], &id);
  if (id.bytes) lua_pushlstring(L, id.bytes, id.length);
  return id.bytes != NULL;
}

typedef struct listing {
  gs_context context;
  const gs_source *source;
  luaL_Buffer text;
} listing;

static void list_tokens(void *data) {
  listing *job = data;
  gs_lexer lexer = gs_lexer_start(&job->context, job->source);
  for (gs_token token; (token = gs_lexer_next(&lexer)).kind != GS_TOKEN_END_OF_TEXT;) {
    luaL_addlstring(&job->text, gs_token_text(&token), (size_t)token.length);
    luaL_addchar(&job->text, ' ');
  }
}

static int tokens(lua_State *L) {
  gs_span span;
  if (!gs_chunks_find_line(L, luaL_checkstring(L, 1), 1, &span) || gs_is_library(span.source))
    return 0;
  listing job = {.source = span.source};
  // With room for a space after each byte, no error of Lua's can leave the context unfreed.
  luaL_buffinitsize(L, &job.text, 2 * span.source->length + 1);
  bool has_listed = gs_protect(&job.context, list_tokens, &job);
  gs_context_free(&job.context);
  if (!has_listed) gs_native_fail(L, "out of memory");
  luaL_pushresult(&job.text);
  return 1;
}

const luaL_Reg gs_identity_functions[] = {{"build", build}, {"tokens", tokens}, {0}};
