// A unit cube of glass beside half a cube of metal. write.py saves its mesh in each format.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 1, 1};
Box(2) = {1, 0, 0, 1, 1, 0.5};
BooleanFragments{Volume{1, 2}; Delete;}{}
e = 1e-3;
Physical Volume("glass", 7) = {1};
Physical Volume("cast metal", 8) = {2};
Physical Volume("all", 9) = {1, 2};
inlet[] = Surface In BoundingBox{-e, -e, -e, e, 1 + e, 1 + e};
base[] = Surface In BoundingBox{-e, -e, -e, 2 + e, 1 + e, e};
Physical Surface("inlet", 1) = inlet[];
Physical Surface("floor", 2) = base[];
Physical Surface("both", 3) = {inlet[], base[]};
Physical Surface("joint", 4) = Surface In BoundingBox{1 - e, -e, -e, 1 + e, 1 + e, 0.5 + e};
Physical Curve("edge", 5) = {1};
Mesh.MeshSizeMin = 1.5;
Mesh.MeshSizeMax = 1.5;
