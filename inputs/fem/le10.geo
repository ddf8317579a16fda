// NAFEMS LE10: the region of LE1 as a plate 600 mm thick. To mesh it: gmsh -3 le10.geo
Point(1) = {0, 0, -300};
Point(2) = {2000, 0, -300};
Point(3) = {3250, 0, -300};
Point(4) = {0, 2750, -300};
Point(5) = {0, 1000, -300};
Line(1) = {2, 3};
Ellipse(2) = {3, 1, 3, 4};
Line(3) = {4, 5};
Ellipse(4) = {5, 1, 2, 2};
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};
Transfinite Curve{1, -3} = 9 Using Progression 1.15;
Transfinite Curve{2, -4} = 11 Using Progression 1.1;
Transfinite Surface{1};
Recombine Surface{1};

// Two halves, so that the middle of the outer face is a curve.
lower[] = Extrude {0, 0, 300} {Surface{1}; Layers{4}; Recombine;};
upper[] = Extrude {0, 0, 300} {Surface{lower[0]}; Layers{4}; Recombine;};
middle[] = Boundary {Surface{lower[0]};};

Physical Curve("midline") = {Abs(middle[1])};
Physical Surface("upper") = {upper[0]};
Physical Surface("y0") = {lower[2], upper[2]};
Physical Surface("outer") = {lower[3], upper[3]};
Physical Surface("x0") = {lower[4], upper[4]};
Physical Volume("plate") = {lower[1], upper[1]};
Mesh.ElementOrder = 2;
Mesh.SecondOrderIncomplete = 1;
