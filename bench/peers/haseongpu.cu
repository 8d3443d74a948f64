// HASEonGPU 2.2 on its example laserPumpCladding, through its C++ interface. That leaves out its
// Python front end and its openPMD files, which would only add to its time.
//
//   haseongpu EXAMPLE_FOLDER OUT INTEGRATOR MIN_RAYS MAX_RAYS PUMP_RAYS SEED...
//
// For each seed it prints the seconds of the 150 steps, and appends each step's beta to OUT.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>

#include <core/timeSteppedSimulation.hpp>
#include <utils/interpolation.hpp>

using namespace hase::core;

enum Surface { INNER, BOTTOM, TOP, SIDE };
constexpr unsigned LINES = 1000, POINTS_A_PLANE = 421, PLANES = 10;
constexpr double HEIGHT = 0.7, SPOT = 1.5, STEEPNESS = 40, INTENSITY = 16e3;

struct Tetrahedra {
  std::vector<Point> points;
  std::vector<unsigned> corners;
};

static Tetrahedra read_vtk(const std::string &path) {
  std::ifstream file(path);
  file.exceptions(std::ios::failbit);
  Tetrahedra mesh;
  std::string word;
  size_t count;
  while (word != "POINTS") file >> word;
  file >> count >> word;
  mesh.points.resize(count);
  for (Point &point : mesh.points) file >> point.x >> point.y >> point.z;
  file >> word >> count >> word;
  mesh.corners.resize(4 * count);
  for (size_t i = 0; i < 4 * count; i++) {
    if (i % 4 == 0) file >> word;
    file >> mesh.corners[i];
  }
  return mesh;
}

static std::vector<double> by_axis(const std::vector<Point> &points) {
  std::vector<double> columns;
  for (double Point::*axis : {&Point::x, &Point::y, &Point::z})
    for (const Point &point : points) columns.push_back(point.*axis);
  return columns;
}

static HostMesh crystal_of(const Tetrahedra &mesh) {
  constexpr int FACES[4][3] = {{0, 2, 1}, {0, 1, 3}, {1, 2, 3}, {2, 0, 3}};
  size_t cells = mesh.corners.size() / 4;
  std::vector<int> faces, neighbours(4 * cells, -1), their_faces(4 * cells, -1), surfaces;
  std::map<std::array<int, 3>, int> seen;
  for (int face = 0; face < int(4 * cells); face++) {
    std::array<int, 3> key;
    double z = 0;
    for (int k = 0; k < 3; k++) {
      faces.push_back(key[k] = mesh.corners[face / 4 * 4 + FACES[face % 4][k]]);
      z += mesh.points[key[k]].z / 3;
    }
    surfaces.push_back(z < 1e-6 ? BOTTOM : z > HEIGHT - 1e-6 ? TOP : SIDE);
    std::ranges::sort(key);
    int twin = seen.try_emplace(key, face).first->second;
    if (twin == face) continue;
    neighbours[face] = twin / 4, their_faces[face] = twin % 4, surfaces[face] = INNER;
    neighbours[twin] = face / 4, their_faces[twin] = face % 4, surfaces[twin] = INNER;
  }
  std::vector<float> volumes;
  std::vector<Point> centres;
  for (size_t cell = 0; cell < cells; cell++) {
    auto corner = [&](int k) { return mesh.points[mesh.corners[4 * cell + k]]; };
    Point a = corner(0), b = corner(1), c = corner(2), d = corner(3);
    volumes.push_back(std::abs(dot(cross(b - a, c - a), d - a)) / 6);
    centres.push_back((a + b + c + d) * 0.25);
  }
  return HostMesh(mesh.corners, std::vector<unsigned>(cells, vtkTetraCellType), faces, neighbours,
                  their_faces, surfaces, volumes, by_axis(mesh.points), by_axis(mesh.points),
                  by_axis(centres), std::vector<double>(cells), std::vector<unsigned>(cells),
                  {1.83f, 1, 1.83f, 1}, std::vector<float>(2 * cells), {0, 0, 0, 0},
                  {1, 1.83f, 1.83f, 1}, {1, 1, 1, 1}, 2.776e20f, 9.41e-4f, 1, 5.5, POINTS_A_PLANE,
                  PLANES, HEIGHT / (PLANES - 1), true);
}

static std::vector<double> read_numbers(const std::string &path) {
  std::ifstream file(path);
  return {std::istream_iterator<double>(file), {}};
}

static PumpSourceParameters pump_of(double absorption, double emission, unsigned rays) {
  PumpSourceParameters pump;
  pump.rayCount = rays, pump.pumpSteps = 50, pump.surfaces = {BOTTOM};
  pump.totalPower = INTENSITY * M_PI * SPOT * SPOT * std::tgamma(1 + 2 / STEEPNESS);
  pump.wavelengths = {940e-9}, pump.spectralWeights = {1};
  pump.sigmaAbsorption = {absorption}, pump.sigmaEmission = {emission};
  pump.polarAngles = pump.azimuthalAngles = {0}, pump.angularWeights = {1};
  pump.profile = {.kind = 1, .radiusU = SPOT, .radiusV = SPOT, .exponent = STEEPNESS};
  pump.relays = {{.exitSurfaces = {TOP}, .entrySurfaces = {TOP}}};
  return pump;
}

int main(int count, char **arguments) {
  if (count < 8) return 2;
  std::string folder = arguments[1];
  verbosity = V_ERROR;
  auto wavelengths = read_numbers(folder + "/input/lambda_e.txt");
  auto absorption = read_numbers(folder + "/input/sigma_a.txt");
  auto emission = read_numbers(folder + "/input/sigma_e.txt");
  auto lines = [&](auto &values) {
    return hase::utils::interpolateLinear(values, wavelengths, LINES);
  };
  size_t at_pump = std::ranges::find(wavelengths, 940.0) - wavelengths.begin();
  size_t at_peak = std::ranges::max_element(emission) - emission.begin();
  Tetrahedra mesh = read_vtk(folder + "/data/ptTet4.vtk");
  std::ofstream out(arguments[2], std::ios::binary);

  for (int i = 7; i < count; i++) {
    unsigned seed = std::stoul(arguments[i]);
    HostMesh crystal = crystal_of(mesh);
    ExperimentParameters experiment(std::stoul(arguments[4]), std::stoul(arguments[5]),
                                    lines(wavelengths), lines(wavelengths), lines(absorption),
                                    lines(emission), absorption[at_peak], emission[at_peak], 0.1,
                                    true, LINES);
    ComputeParameters compute(4, 4, 1, 0, hase::alpakaUtils::availableBackendNames().at(0),
                              ParallelMode::SINGLE, false, {}, 0, crystal.numberOfCells - 1, seed);
    SimulationRunControl run{.timeStep = 2e-5, .numberOfSteps = 150, .aseSteps = 150};
    run.prePump = true, run.outputFields = {SimulationOutputField::BETA_VOLUME};
    run.timeIntegration.method = arguments[3];
    run.pump.sources = {pump_of(absorption[at_pump], emission[at_pump], std::stoul(arguments[6]))};
    run.pump.sources[0].rngSeed = seed;

    auto start = std::chrono::steady_clock::now();
    startTimeSteppedSimulation(experiment, compute, run, crystal, [&](auto &step) {
      out.write(reinterpret_cast<const char *>(step.betaVolume.data()), 8 * step.betaVolume.size());
    });
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    std::printf("seconds %g\n", seconds.count());
    std::fflush(stdout);
  }
}
