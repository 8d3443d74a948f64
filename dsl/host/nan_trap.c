// Lua has no hook for arithmetic, so a hook keeps a copy of the registers before each instruction.
// When the processor has flagged an invalid operation, the copy tells which of that line's
// instructions made the NaN, and from what.
//
// A hook has no frame of its own: its stack indices are the running function's registers, plus 1.
#include "dsl/host/nan_trap.h"

#include "dsl/host/bytecode.h"
#include "dsl/host/chunks.h"

#include <fenv.h>
#include <lauxlib.h>
#include <math.h>
#include <string.h>

enum { MOST_REGISTERS = 256 };
static const char TRAP[] = "gpusim.nan_trap"; // its address is a key in the registry

typedef struct trap {
  double registers[MOST_REGISTERS]; // NaN for what is no number
  int register_count, line;
  lua_Hook outer_hook;
  int outer_mask, outer_count;
} trap;

static trap *find_trap(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, TRAP);
  trap *self = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return self;
}

static double number_at(lua_State *L, int index) {
  return lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : NAN;
}

static bool is_nan_at(lua_State *L, int index) {
  return lua_type(L, index) == LUA_TNUMBER && isnan(lua_tonumber(L, index));
}

static void add_number(luaL_Buffer *text, double number) {
  enum { LONGEST_NUMBER = 32 };
  luaL_addsize(text,
               snprintf(luaL_prepbuffsize(text, LONGEST_NUMBER), LONGEST_NUMBER, "%.14g", number));
}

// The operation is on top of the stack, and `frame` is the Lua function that it stands in.
static void fail(lua_State *L, lua_Debug *frame, int line) {
  const char *operation = lua_tostring(L, -1);
  gs_span span;
  bool names_library = gs_chunks_find_frame(L, frame, &span) && gs_is_library(span.source) &&
                       span.source->role != GS_ROLE_HARNESS;
  lua_pushfstring(L, "%s:%d: a NaN is made by %s%s", frame->short_src, line, operation,
                  names_library ? lua_pushfstring(L, " in %s:%d", span.source->name, line) : "");
  lua_error(L);
}

static double value_before(const trap *self, gs_bytecode_operand operand) {
  if (operand.place < 0) return operand.constant;
  return operand.place < self->register_count ? self->registers[operand.place] : NAN;
}

static bool makes_nan(lua_State *L, int operation, double a, double b) {
  lua_pushnumber(L, a);
  lua_pushnumber(L, b);
  lua_arith(L, operation);
  bool is_made = !isnan(a) && !isnan(b) && is_nan_at(L, -1);
  lua_pop(L, 1);
  return is_made;
}

// Comparing a NaN from elsewhere raises the flag too, and then there is no such instruction.
static void blame_instruction(lua_State *L, lua_Debug *frame, const trap *self) {
  static const char *const symbols[] = {" + ", " - ", " * ", " % ", ") ^ ", " / ", " // "};
  int top = lua_gettop(L);
  lua_getinfo(L, "f", frame);
  gs_bytecode_dump(L);
  gs_bytecode_arithmetic found = {.position = -1};
  while (gs_bytecode_next_arithmetic(lua_tostring(L, -1), self->line, &found)) {
    double a = value_before(self, found.operands[0]), b = value_before(self, found.operands[1]);
    if (found.result >= top || !is_nan_at(L, found.result + 1) ||
        !makes_nan(L, found.operation, a, b))
      continue;
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    if (found.operation == LUA_OPPOW) luaL_addchar(&text, '(');
    add_number(&text, a);
    luaL_addstring(&text, symbols[found.operation]);
    add_number(&text, b);
    luaL_pushresult(&text);
    fail(L, frame, self->line);
  }
  lua_settop(L, top);
  feclearexcept(FE_INVALID);
}

// Its result is its own last argument, where other functions leave theirs above the arguments.
static bool is_select(lua_State *L, lua_Debug *frame) {
  lua_getinfo(L, "f", frame);
  lua_getglobal(L, "select");
  bool is_same = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_same;
}

static void check_c_function(lua_State *L, lua_Debug *frame) {
  if (lua_gettop(L) == 0 || !is_nan_at(L, -1)) return;
  feclearexcept(FE_INVALID);
  lua_getinfo(L, "Snr", frame);
  int arguments = frame->ftransfer - 1;
  if (strcmp(frame->what, "C") != 0 || frame->ntransfer != 1 || arguments < 1) return;
  for (int i = 1; i <= arguments; i++)
    if (isnan(number_at(L, i))) return;
  lua_Debug caller;
  if (is_select(L, frame) || !lua_getstack(L, 1, &caller)) return;
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  luaL_addstring(&text, frame->name ? frame->name : "a function of ");
  for (int i = 1; i <= arguments; i++) {
    luaL_addstring(&text, i == 1 ? "(" : ", ");
    add_number(&text, lua_tonumber(L, i));
  }
  luaL_addchar(&text, ')');
  luaL_pushresult(&text);
  lua_getinfo(L, "l", &caller);
  fail(L, &caller, caller.currentline);
}

static void hook(lua_State *L, lua_Debug *frame) {
  if (frame->event == LUA_HOOKRET) {
    check_c_function(L, frame);
    return;
  }
  trap *self = find_trap(L);
  if (fetestexcept(FE_INVALID)) blame_instruction(L, frame, self);
  int top = lua_gettop(L);
  self->register_count = top < MOST_REGISTERS ? top : MOST_REGISTERS;
  for (int i = 0; i < self->register_count; i++) self->registers[i] = number_at(L, i + 1);
  lua_getinfo(L, "l", frame);
  self->line = frame->currentline;
}

int gs_nan_trap_switch(lua_State *L) {
  if (lua_toboolean(L, 1)) {
    trap *self = lua_newuserdatauv(L, sizeof *self, 0);
    *self = (trap){.outer_hook = lua_gethook(L),
                   .outer_mask = lua_gethookmask(L),
                   .outer_count = lua_gethookcount(L)};
    lua_rawsetp(L, LUA_REGISTRYINDEX, TRAP);
    lua_sethook(L, hook, LUA_MASKCOUNT | LUA_MASKRET, 1);
  } else if (lua_gethook(L) == hook) { // a request to stop may have replaced it
    const trap *self = find_trap(L);
    lua_sethook(L, self->outer_hook, self->outer_mask, self->outer_count);
  }
  return 0;
}
