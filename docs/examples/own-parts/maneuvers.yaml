nudge:
  title: half a second of hard steering, then the recovery
  sites: [road]
  swerve: {steer: 0.5, seconds: 0.5}
