# The same joints, and those of a second quarry. Do they differ by more than chance?
problem: spherical_kde
data: {file: joints_east.csv, strike: strike, dip: dip}
compare: {file: joints_west.csv, strike: strike, dip: dip}
kernel: {kappa: 40}
significance: {replicates: 199}
