-- gs.clock_seed: a seed that differs from run to run, for input files that ask for one.
local system = require "gpusim.native.system"

---@param session gpusim.Session
---@param asker? string names what asks for it, for the note
---@return integer the same on all MPI ranks
return function(session, asker)
  asker = asker or "the model"
  local settings = session.settings
  if settings.seed then return settings.seed end
  if settings.checkpoint or settings.reproducible then
    session:note(("warning: %s asks for a seed from the clock, but this run must be repeatable, so "
      .. "its seed is 0; choose another with --seed"):format(asker))
    return 0
  end
  local moment = session.ranks:broadcast(system.hash(("i8d"):pack(os.time(), system.clock())))
  local seed = ("<I4"):unpack(moment) % 0x7fffffff + 1
  session:note(("note: %s asks for a seed from the clock; --seed %d repeats this run")
    :format(asker, seed))
  return seed
end
