-- Whatever a kernel read from the Lua state, through whichever function, a later launch sees anew.
local gs = require "gpusim"
local t = require "harness"

local state = { text = "1", list = { "1" }, names = { a = "1" } }
local shown = setmetatable({}, { __tostring = function() return state.text end })
local proxy = setmetatable({}, {
  __index = function() return state.text end,
  __len = function() return tonumber(state.text) end,
  __pairs = function() return next, state.names end,
})
local strings = getmetatable("")

-- The compiler has not run yet, and must not take these for the library's own.
rawset(string, "current", function() return state.text end)
rawset(utf8, "current", function() return state.text end)
rawset(os, "current", function() return state.text end)
rawset(math, "tan", function() return state.text end)
rawset(string, "reverse", function() return state.text end)
strings.__mod = function() return state.text end
package.loaded.changing = "1"

-- Each gives 1 at first, and then 2.
local READERS = {
  function() return ("a"):gsub("a", state.names) end,
  function() return ("a"):gsub("a", proxy) end,
  function() return ("a"):gsub("a", function() return state.text end) end,
  function() return ("%s"):format(shown) end,
  function() return ("%3s"):format(shown) end,
  function() return tostring(shown) end,
  function() return table.concat(state.list) end,
  function() return table.concat(proxy, "", 1, 1) end,
  function() return table.unpack(state.list) end,
  function() return select("#", table.unpack(proxy)) end,
  function() return table.move(state.list, 1, 1, 1, {})[1] end,
  function() return select(2, next(state.names)) end,
  function() return select(2, next(select(2, pairs(proxy)))) end,
  function() return rawget(state, "text") end,
  function() return require "changing" end,
  function() return (""):current() end,
  function() return rawget(utf8, "current")() end,
  function() return rawget(os, "current")() end,
  function() return math.tan(0) end,
  function() return ("x"):reverse() end,
  function() return "5" % 3 end,
}

local function change_to(text)
  state.text, state.list[1], state.names.a, package.loaded.changing = text, text, text, text
end

local function follows_changes(read)
  local model = gs.model { samples = 2, integrand = function() return tonumber((read())) end }
  for _, text in ipairs { "1", "2" } do
    change_to(text)
    t.equal(gs.run(model).integral.value, tonumber(text))
  end
end

-- A kernel for each, since one stale read in a shared kernel would be refreshed by the others.
for _, read in ipairs(READERS) do
  t.test("line " .. debug.getinfo(read, "S").linedefined, function() follows_changes(read) end)
end

t.test("a metamethod that the model gives to arrays", function()
  local array = gs.array { shape = { 1 } }
  local index_array = getmetatable(array).__index
  local _ <close> = setmetatable({}, {
    __close = function() getmetatable(array).__index = index_array end,
  })
  getmetatable(array).__index = function(self, key)
    return key == "current" and state.text or index_array(self, key)
  end
  follows_changes(function() return array.current end)
end)

t.test("a module that changes what the kernel has read is refused", function()
  package.preload.meddling = function() state.text = "3" end
  t.fails(function()
    t.run { integrand = function()
      local before = state.text
      require "meddling"
      return before
    end }
  end, "changed_state.lua:", "require it before the model is built")
end)
