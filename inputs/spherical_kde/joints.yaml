# Made-up joints in a quarry, on a stereonet. How many sets are there, and which does each joint belong to?
problem: spherical_kde
data: {file: joints_east.csv, strike: strike, dip: dip}
kernel: {kappa: 40}
regions: [0.5, 0.9]
