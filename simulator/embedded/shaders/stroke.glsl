// Markings and kerbs, drawn a pixel wider than they are and blended by their true cover.
// `detail` is the signed half width, the distance in dash periods, and the painted share of one.
// `extra` is the level direction across the line, and 1 if it stands upright.

VARYING vec3 ray, albedo;
VARYING vec4 line;  // across in half widths, along in periods, the painted share, and opacity

#ifdef VERTEX
void main() {
    ray = position - eye;
    vec3 side = vec3(extra.xy, 0.0), up = vec3(0.0, 0.0, 1.0);
    bool upright = extra.z > 0.5;
    float off_side = dot(ray, side);
    // How much of the line's width one pixel spans. The eye may lie in the line's plane.
    float squint = length(vec2(off_side, ray.z)) / max(abs(upright ? off_side : ray.z), 0.05);
    float range_m = length(ray);
    float half_m = abs(detail.x) + min(0.7 * range_m * pixel_rad * squint, upright ? 0.5 : 2.0);
    ray += (upright ? up : side) * half_m * sign(detail.x);

    // Seen from the sidewalk, a kerb's face is hidden.
    float opacity = upright ? smoothstep(0.3, -0.3, off_side) : 1.0;
    line = vec4(half_m / detail.x, detail.yz, opacity);
    albedo = colour;
    // Nearer the eye along the same ray: clear of the ground in depth, and unmoved in the picture.
    vec4 clip = project(ray);
    gl_Position = vec4(clip.xy, clip.z - 0.25 * near_m, clip.w);
}
#else
// How much of a line from 0 to `x` is painted.
float paint_until(float x) { return floor(x) * line.z + min(fract(x), line.z); }

void main() {
    vec2 span = max(abs(dFdx(line.xy)), abs(dFdy(line.xy))) + 1e-4;
    vec2 low = line.xy - span / 2.0, high = line.xy + span / 2.0;
    float cover = max(min(high.x, 1.0) - max(low.x, -1.0), 0.0) / span.x;
    cover *= clamp((paint_until(high.y) - paint_until(low.y)) / span.y, 0.0, 1.0);

    float range_m = length(ray);
    cover *= line.w * clamp(3.0 - range_m / (23.3 * detail_reach), 0.0, 1.0);
    vec3 light = skylight + sunlight * (sunshine(ray, range_m) * to_sun.z) + night_light(ray);
    vec3 shade = albedo * light * (1.0 - 0.18 * damp);
    pixel = vec4(mix(shade, fog_colour, fog(ray, range_m)), 1.0) * cover;
}
#endif
