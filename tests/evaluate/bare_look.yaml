# Open ground, so that a driver can leave the road without hitting anything.
hills_m: 0
street: {built: 0, fenced: 0, plants_per_100_m: 0, parked: 0, pole_spacing_m: 1000}
country: {built: 0, fenced: 0, plants_per_100_m: 0, parked: 0, pole_spacing_m: 1000}
