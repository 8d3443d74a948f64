-- ase.model: the ASE of a crystal at one time.
local check = require "gpusim.check"
local crystals = require "gpusim.ase.crystal"
local gs = require "gpusim"
local rounds = require "gpusim.ase.rounds"
local vtk = require "gpusim.ase.vtk"

---@class gpusim.ase.ModelOptions: gpusim.ase.RayOptions
---@field method? "outward"|"prisms"
---@field only? fun(plane: integer, point: integer): boolean which sample points to compute
---@field points_a_launch? integer

local BUILDERS = { prisms = require "gpusim.ase.point_model",
  tetrahedra = require "gpusim.ase.cell_model" }
local KEYS = { "crystal", "method", "reflections", "rays", "rtol", "max_rays", "only",
  "points_a_launch", "name", "real", "seed", "tuning" }

---@param options gpusim.ase.ModelOptions
---@return gpusim.Model
return function(options)
  local crystal = crystals.check(check.keys(options, KEYS, "ase.model").crystal, "ase.model")
  local keys = BUILDERS[crystal.cells](options, crystal, rounds.check_goal(options),
    rounds.check_tracing(options))
  local solve = assert(keys.drive)
  function keys.drive(...)
    local results, folder = solve(...), gs.output_folder()
    if folder then vtk.write(folder .. "/ase.vtu", crystal, results) end
    return results
  end
  keys.name, keys.seed, keys.tuning = options.name or keys.name, options.seed, options.tuning
  return gs.model(keys)
end
