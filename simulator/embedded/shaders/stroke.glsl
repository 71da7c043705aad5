// Markings and kerbs, drawn a pixel wider than they are and blended by their true cover.
// `detail` is the signed half width, the distance in dash periods, and the painted share of one.
// For a road's edge, the second is 1 beside a junction or a bend, where it is never missing.
// `extra` is the level direction across the line, towards the road, and the kind of stroke.

const float PAINT = 0.0, VERGE = 1.0, KERB_TOP = 2.0, KERB_FACE = 3.0;  // as in stroke_mesh.py
const float REACH_M = 70.0, KERB_TOP_REACH_M = 28.0;

VARYING vec3 ray;
VARYING vec4 line;  // across in half widths, along in periods, opacity, and the level of its gaps
flat VARYING vec3 albedo;
flat VARYING vec3 style;  // the painted share of a period, how squarely the sun falls, and the kind

#ifdef VERTEX
void main() {
    float kind = extra.z, top_m = kerb_m * kerb_height;
    bool upright = kind == KERB_FACE;
    vec3 side = vec3(extra.xy, 0.0), up = vec3(0.0, 0.0, 1.0);
    ray = position - eye + up * (upright ? top_m / 2.0 : kind == KERB_TOP ? top_m : 0.0);
    float true_m = detail.x * (upright ? kerb_height : kind == PAINT ? paint_width : 1.0);
    float off_side = dot(ray, side);
    // How much of the line's width one pixel spans. The eye may lie in the line's plane.
    float squint = length(vec2(off_side, ray.z)) / max(abs(upright ? off_side : ray.z), 0.05);
    float half_m = abs(true_m) + min(0.7 * length(ray) * pixel_rad * squint, upright ? 0.5 : 2.0);
    ray += (upright ? up : side) * half_m * sign(true_m);

    // Seen from the sidewalk, a kerb's face is hidden.
    float opacity = upright ? smoothstep(0.3, -0.3, off_side) : kind == PAINT ? paint_strength : 1.0;
    float gaps = kind == PAINT ? paint_gaps : detail.y > 0.5 ? min(kerb_gaps, 0.3) : kerb_gaps;
    // Wear comes and goes along a street.
    float drift = 0.14 * sin(dot(position.xy, vec2(0.043, 0.057)) + 40.0 * shuffle);
    line = vec4(half_m / true_m, detail.y * dash_rate, gaps < 1.0 ? opacity : 0.0, gaps + drift);
    float sunny = upright ? dot(side, to_sun) : to_sun.z;
    style = vec3(detail.z < 1.0 ? min(detail.z * dash_length, 0.9) : 1.0, sqrt(max(sunny, 0.0)), kind);
    albedo = colour * (kind == PAINT ? paint_gain : sidewalk_gain * (upright ? kerb_face : kerb_top));
#ifdef SEGMENTATION
    albedo = colour;
#endif
    // Nearer the eye along the same ray: clear of the ground in depth, and unmoved in the picture.
    vec4 clip = project(ray);
    gl_Position = vec4(clip.xy, clip.z - 0.25 * near_m, clip.w);
}
#else
uniform sampler2D surfaces;

// How much of a line from 0 to `x` is painted.
float paint_until(float x) { return floor(x) * style.x + min(fract(x), style.x); }

void main() {
#ifdef SEGMENTATION
    if (abs(line.x) > 1.0 || fract(line.y) > style.x || line.z == 0.0) discard;
    pixel = vec4(albedo, 1.0);
#else
    vec2 span = max(abs(dFdx(line.xy)), abs(dFdy(line.xy))) + 1e-4;
    vec2 low = line.xy - span / 2.0, high = line.xy + span / 2.0;
    float cover = max(min(high.x, 1.0) - max(low.x, -1.0), 0.0) / span.x;
    cover *= clamp((paint_until(high.y) - paint_until(low.y)) / span.y, 0.0, 1.0);

    float range_m = length(ray);
    float reach_m = detail_reach * (style.z == KERB_TOP ? KERB_TOP_REACH_M : REACH_M);
    cover *= line.z * clamp(3.0 - 3.0 * range_m / reach_m, 0.0, 1.0);
    // Paint wears and floods in the hollows, and kerbs give out on the rises.
    vec4 surface = textureLod(surfaces, surface_spot(ray), 2.0);
    bool is_paint = style.z == PAINT;
    float soundness = (is_paint ? surface.a : 1.0 - surface.a) + 1.5 * (surface.b - 0.5);
    cover *= clamp((soundness - line.w) * 5.0 + 0.5, 0.0, 1.0);
    vec3 light = skylight + sunlight * (sunshine(ray, range_m) * style.y) + night_light(ray);
    vec3 shade = albedo * light * (is_paint ? 1.0 : 4.0 * surface.b - 1.0);
#ifdef WET
    shade *= 1.0 - 0.25 * damp;
    if (style.z != KERB_FACE) cover *= 1.0 - 0.55 * puddle_at(surface.a);
#endif
    pixel = vec4(mix(shade, fog_colour, fog(ray, range_m)), 1.0) * cover;
#endif
}
#endif
