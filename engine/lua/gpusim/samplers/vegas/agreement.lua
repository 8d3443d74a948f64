-- Whether the iterations of VEGAS's frozen run agree within its error.
local statistics = require "gpusim.native.statistics"
local trust = require "gpusim.trust"

---Adds chi2_dof and q, which say whether the iterations agree within the error. If they cannot,
---the error becomes that of their spread.
---@param integral table
---@param iterations {rows: integer, value: number}[] the pooled rows and value after each
return function(integral, iterations)
  local stderr, reason
  stderr, reason, integral.chi2_dof, integral.q = statistics.review_iterations(integral,
    integral.raw_stderr or integral.stderr, iterations)
  if reason then trust.widen(integral, stderr, reason) end
end
