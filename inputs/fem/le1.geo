// NAFEMS LE1: a quarter of an elliptic membrane, in mm. To mesh it: gmsh -2 le1.geo
Point(1) = {0, 0, 0};
Point(2) = {2000, 0, 0};
Point(3) = {3250, 0, 0};
Point(4) = {0, 2750, 0};
Point(5) = {0, 1000, 0};
Line(1) = {2, 3};
Ellipse(2) = {3, 1, 3, 4};
Line(3) = {4, 5};
Ellipse(4) = {5, 1, 2, 2};
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};

// Finer towards D, where the stress peaks.
Transfinite Curve{1, -3} = 17 Using Progression 1.2;
Transfinite Curve{2, -4} = 25 Using Progression 1.1;
Transfinite Surface{1};
Recombine Surface{1};

Physical Curve("CD") = {1};
Physical Curve("BC") = {2};
Physical Curve("AB") = {3};
Physical Surface("plate") = {1};
Mesh.ElementOrder = 2;
Mesh.SecondOrderIncomplete = 1;
