-- Keeps a rank other than 0 from printing and writing, so that a model need not know about ranks.
local native_arrays = require "gpusim.native.arrays"
local standard = require "gpusim.standard"

---@param settings gpusim.Settings
---@return table restorer undoes it all when it is closed
return function(settings)
  local open, output, nowhere = io.open, io.output, assert(io.open("/dev/null", "w"))
  local function skip() return true end
  local replacements = {
    [_G] = { print = standard.silent_print },
    [io] = {
      stdout = nowhere,
      stderr = nowhere,
      open = function(path, mode)
        local writes = type(mode) == "string" and mode:find("[wa+]")
        return open(writes and "/dev/null" or path, mode)
      end,
      output = function(file) return output(type(file) == "string" and "/dev/null" or file) end,
    },
    [os] = { remove = skip, rename = skip },
    [native_arrays.methods] = { save = skip },
    [settings] = { note = skip, progress = false },
  }
  local function swap()
    for owner, members in next, replacements do
      for name, value in next, members do owner[name], members[name] = value, owner[name] end
    end
  end
  local outer_output = output()
  output(nowhere)
  swap()
  return setmetatable({}, {
    __close = function()
      swap()
      output(outer_output)
    end,
  })
end
