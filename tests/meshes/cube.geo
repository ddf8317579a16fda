// cube.msh is from `gmsh -3 cube.geo`. cube_partitioned.msh adds `-part 3 -bin`, and the three
// numbered files add `-part 3 -part_split -part_ghosts`.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 1, 1};
MeshSize{PointsOf{Volume{1};}} = 1;
Physical Volume("body") = {1};
Physical Surface("xmin") = {1};
