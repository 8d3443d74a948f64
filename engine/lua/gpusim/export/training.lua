-- Takes a sampler as far as its first launch that counts, so that an export can start from there.
local generators = require "gpusim.native.random"
local host = require "gpusim.native.host"
local override = require "gpusim.override"
local run = require "gpusim.run"

---@class gpusim.Training
---@field stream integer the first of a run
---@field launches integer of the training
---@field words_drawn integer by the sampler, with those of its scramblings

---@param session gpusim.Session
---@param model gpusim.Model
---@return gpusim.Training
return function(session, model)
  local training = { stream = session:take_stream(), launches = 0, words_drawn = 0 }
  if not model.sampler then return training end
  session.used_streams[training.stream] = nil -- the run takes it
  local _ <close> = override(session.is_driving, model, true)
  local _ <close> = override(session, "before_sampled_launch", function(launches, generator)
    training.launches, training.words_drawn = launches, generators.words_drawn(generator)
    error({ message = "the sampler is trained", training = training })
  end)
  local _, stop = xpcall(run, host.locate, session, model, { samples = session.settings.samples })
  if type(stop) ~= "table" or stop.training ~= training then error(stop, 0) end
  return training
end
