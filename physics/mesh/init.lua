-- The module "gpusim.mesh": meshes of tetrahedra, and rays that walk through them.
local writing = require "gpusim.mesh.write"

return {
  tetrahedra = require "gpusim.mesh.tetrahedra",
  box = require "gpusim.mesh.box",
  read = require "gpusim.mesh.read",
  is_mesh = require("gpusim.mesh.mesh").is_mesh,
  write = writing.write,
  series = writing.series,
}
