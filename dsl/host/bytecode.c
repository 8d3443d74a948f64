// Walks the format of Lua's ldump.c, which is the same in every 5.4 release. It only ever sees
// what lua_dump has just written, so it checks no bounds.
#include "dsl/host/bytecode.h"

#include <lauxlib.h>
#include <stdint.h>
#include <string.h>

_Static_assert(LUA_VERSION_NUM == 504, "the dump format is that of Lua 5.4");

enum {
  // Signature, version, format, check bytes, three sizes, two samples, the number of upvalues.
  HEADER_BYTES = 4 + 1 + 1 + 6 + 3 + sizeof(lua_Integer) + sizeof(lua_Number) + 1,
  SIGNATURE_BYTES = 3, // number of parameters, vararg flag, stack size
  INSTRUCTION_BYTES = 4,
  UPVALUE_BYTES = 3,
  TAG_INTEGER = LUA_TNUMBER,
  TAG_FLOAT = LUA_TNUMBER | 1 << 4,
  TAG_SHORT_STRING = LUA_TSTRING,
  TAG_LONG_STRING = LUA_TSTRING | 1 << 4,
};

typedef struct byte_range {
  const char *start;
  size_t length;
} byte_range;

typedef struct walk {
  const char *at;
  int next_rank;
  byte_range wanted;
  int wanted_rank;
} walk;

typedef struct dump_buffer {
  bool is_started;
  luaL_Buffer bytes;
} dump_buffer;

static int write_piece(lua_State *L, const void *piece, size_t length, void *data) {
  dump_buffer *buffer = data;
  // Not before now, as lua_dump needs the function on top of the stack.
  if (!buffer->is_started) luaL_buffinit(L, &buffer->bytes);
  buffer->is_started = true;
  luaL_addlstring(&buffer->bytes, piece, length);
  return 0;
}

void gs_bytecode_dump(lua_State *L) {
  dump_buffer buffer = {0};
  lua_dump(L, write_piece, &buffer, false);
  luaL_pushresult(&buffer.bytes);
  lua_remove(L, -2);
}

static size_t read_size(walk *dump) {
  size_t size = 0;
  for (;;) {
    unsigned char byte = (unsigned char)*dump->at++;
    size = size << 7 | (byte & 0x7FU);
    if (byte & 0x80) return size;
  }
}

static void skip_sizes(walk *dump, size_t count) {
  while (count-- > 0) read_size(dump);
}

static void skip_array(walk *dump, size_t item_bytes) {
  size_t count = read_size(dump);
  dump->at += count * item_bytes;
}

static void skip_string(walk *dump) {
  size_t length_plus_one = read_size(dump);
  if (length_plus_one > 0) dump->at += length_plus_one - 1;
}

static void read_bytes(walk *dump, void *to, size_t count) {
  memcpy(to, dump->at, count);
  dump->at += count;
}

// 0 for one that is no number.
static double read_constant(walk *dump) {
  char tag = *dump->at++;
  lua_Integer integer = 0;
  lua_Number number = 0;
  if (tag == TAG_INTEGER) read_bytes(dump, &integer, sizeof integer);
  if (tag == TAG_FLOAT) read_bytes(dump, &number, sizeof number);
  if (tag == TAG_SHORT_STRING || tag == TAG_LONG_STRING) skip_string(dump);
  return tag == TAG_INTEGER ? (double)integer : number;
}

static void skip_constants(walk *dump) {
  for (size_t count = read_size(dump); count > 0; count--) read_constant(dump);
}

static void skip_debug_information(walk *dump) {
  skip_array(dump, 1);                   // relative lines
  skip_sizes(dump, 2 * read_size(dump)); // absolute lines
  for (size_t locals = read_size(dump); locals > 0; locals--) {
    skip_string(dump);
    skip_sizes(dump, 2);
  }
  for (size_t upvalues = read_size(dump); upvalues > 0; upvalues--) skip_string(dump);
}

// Returns its bytes without the chunk's name, which only a dump's outermost function has.
static byte_range read_function(walk *dump) {
  int rank = dump->next_rank++;
  skip_string(dump);
  const char *start = dump->at;
  skip_sizes(dump, 2); // first and last line
  dump->at += SIGNATURE_BYTES;
  skip_array(dump, INSTRUCTION_BYTES);
  skip_constants(dump);
  skip_array(dump, UPVALUE_BYTES);
  for (size_t children = read_size(dump); children > 0; children--) read_function(dump);
  skip_debug_information(dump);

  size_t length = (size_t)(dump->at - start);
  if (dump->wanted_rank < 0 && dump->wanted.start && length == dump->wanted.length &&
      memcmp(start, dump->wanted.start, length) == 0)
    dump->wanted_rank = rank;
  return (byte_range){start, length};
}

int gs_bytecode_rank(const char *chunk, const char *function) {
  byte_range wanted = read_function(&(walk){.at = function + HEADER_BYTES});
  walk dump = {.at = chunk + HEADER_BYTES, .wanted = wanted, .wanted_rank = -1};
  read_function(&dump);
  return dump.wanted_rank;
}

// From lopcodes.h and ldebug.h. Both runs of opcodes are in the order of LUA_OPADD to LUA_OPIDIV.
enum { OP_ADDK = 22, OP_ADD = 34, ABSOLUTE_LINE = -0x80 };

typedef struct instruction {
  int opcode, a, k, b, c;
} instruction;

static instruction instruction_at(const char *code, int position) {
  uint32_t bits = 0;
  memcpy(&bits, code + (size_t)position * INSTRUCTION_BYTES, sizeof bits);
  int word = (int)(bits & 0xFFFFFF);
  return (instruction){word & 0x7F, word >> 7 & 0xFF, word >> 15 & 1, word >> 16,
                       (int)(bits >> 24)};
}

static double constant_at(walk constants, int position) {
  read_size(&constants);
  for (; position > 0; position--) read_constant(&constants);
  return read_constant(&constants);
}

static bool decode_arithmetic(const char *code, walk constants, int position,
                              gs_bytecode_arithmetic *found) {
  instruction own = instruction_at(code, position);
  bool has_constant = own.opcode < OP_ADD;
  int operation = own.opcode - (has_constant ? OP_ADDK : OP_ADD);
  if (operation < LUA_OPADD || operation > LUA_OPIDIV) return false;
  // The instruction that follows, for metamethods, knows whether the constant stood on the left.
  bool is_swapped = has_constant && instruction_at(code, position + 1).k;
  *found = (gs_bytecode_arithmetic){position, operation, .result = own.a};
  found->operands[is_swapped].place = own.b;
  found->operands[!is_swapped] = has_constant
                                     ? (gs_bytecode_operand){-1, constant_at(constants, own.c)}
                                     : (gs_bytecode_operand){.place = own.c};
  return true;
}

bool gs_bytecode_next_arithmetic(const char *function, int line, gs_bytecode_arithmetic *found) {
  walk dump = {.at = function + HEADER_BYTES};
  skip_string(&dump);
  int current_line = (int)read_size(&dump);
  skip_sizes(&dump, 1);
  dump.at += SIGNATURE_BYTES;
  size_t length = read_size(&dump);
  const char *code = dump.at;
  dump.at += length * INSTRUCTION_BYTES;
  const walk constants = dump;
  skip_constants(&dump);
  skip_array(&dump, UPVALUE_BYTES);
  for (size_t children = read_size(&dump); children > 0; children--) read_function(&dump);

  int count = (int)read_size(&dump);
  const signed char *line_steps = (const signed char *)dump.at;
  dump.at += count;
  skip_sizes(&dump, 1); // the number of absolute lines, each of which follows its position
  for (int position = 0; position < count; position++) {
    if (line_steps[position] == ABSOLUTE_LINE) {
      skip_sizes(&dump, 1);
      current_line = (int)read_size(&dump);
    } else {
      current_line += line_steps[position];
    }
    if (position > found->position && current_line == line &&
        decode_arithmetic(code, constants, position, found))
      return true;
  }
  return false;
}
