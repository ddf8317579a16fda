# Made-up patients of 12 clinics. Those of C06 and C07 are diagnosed later, and die sooner.
# For the stages, use `model: ordinal` and `value: stage`, without `censored`.
problem: scan
model: exponential
data: {file: patients.csv, id: clinic, coordinate_system: cartesian, value: months, censored: alive}
