-- What each face of the grid does with light that reaches it.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"

local CONDITIONS = { "absorbing", "fresnel", "mirror", "cyclic" }

---@param boundary any the option
---@param default string
---@return table<string, integer> for each condition, a bit for each face that has it
return function(boundary, default)
  if type(boundary) == "string" then boundary, default = nil, boundary end
  boundary = check.keys(boundary or {}, arguments.FACES, "`boundary`")
  local faces = { absorbing = 0, fresnel = 0, mirror = 0, cyclic = 0 }
  for face, name in ipairs(arguments.FACES) do
    local condition = check.choice(boundary[name] or default, CONDITIONS, "a boundary condition")
    faces[condition] = faces[condition] | 1 << (face - 1)
  end
  return faces
end
