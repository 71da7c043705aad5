def centred_m(drive):
    """Metres driven within 0.3 m of the lane's centre."""
    step_m = drive["travelled_m"].diff()
    return step_m[drive["lane_offset_m"].abs() < 0.3].sum()


centred_m.higher_is_better = True
