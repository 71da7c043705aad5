// A moving vehicle or pedestrian, or with GROUND_SHADOW, the shadow that it casts on the ground.
// `position` lies in a box of size 1. `detail` is the material and the swing, `extra` the normal.

const float PAINT = 1.0, TROUSERS = 2.0, TAIL_LAMP = 3.0, HEAD_LAMP = 4.0;  // as in actor_mesh.py
const float LONGEST_SHADOW_M = 9.0, DUSK_M = 0.5;

#ifdef VERTEX
in vec4 place;  // the middle of its foot, and its heading
in vec4 size;   // with its pitch
in vec4 paint;  // with 1 if it brakes or walks

// From the actor's frame to the world's.
mat3 axes() {
    float c = cos(place.w), s = sin(place.w);
    return mat3(c, s, size.w, -s, c, 0.0, -size.w * c, -size.w * s, 1.0);
}
#endif

#ifdef GROUND_SHADOW
VARYING vec3 ray;
VARYING vec2 spot;  // in the actor's frame
flat VARYING vec2 half_size, fall;  // `fall` is where the shadow of its top lands

#ifdef VERTEX
void main() {
    fall = vec2(0.0);
#ifdef SHADOWS
    fall = (vec3(shadow_fall, 0.0) * axes()).xy * 0.85 * size.z;
    fall *= min(LONGEST_SHADOW_M / (length(fall) + 1e-3), 1.0);
#endif
    half_size = 0.46 * size.xy;
    spot = position.xy * (half_size + DUSK_M + abs(fall) / 2.0) + fall / 2.0;
    ray = place.xyz + axes() * vec3(spot, 0.0) - eye;
    // As for paint: clear of the ground in depth, and unmoved in the picture.
    vec4 clip = project(ray);
    gl_Position = vec4(clip.xy, clip.z - 0.3 * near_m, clip.w);
}
#else
void main() {
    float range_m = length(ray);
    vec2 beyond = abs(spot) - half_size;
    float cover = min(half_size.x, 0.6) * clamp(0.5 - max(beyond.x, beyond.y) / DUSK_M, 0.0, 1.0);
#ifdef SHADOWS
    // The heights, as shares of its own, between which the ray to the sun is inside its box.
    vec2 slope = fall + 1e-4, a = (spot - half_size) / slope, b = (spot + half_size) / slope;
    vec2 low = min(a, b), high = max(a, b);
    float inside = min(min(high.x, high.y), 1.0) - max(max(low.x, low.y), 0.0);
    float sun = sunlight.g * sqrt(max(to_sun.z, 0.0)) * sunshine(ray, range_m);
    cover += (1.0 - cover) * clamp(inside * 25.0, 0.0, 1.0) * sun / (sun + skylight.g);
#endif
    pixel = vec4(0.0, 0.0, 0.0, cover * (1.0 - fog(ray, range_m)) * clamp(5.0 - range_m / 8.0, 0.0, 1.0));
}
#endif

#else
flat VARYING vec3 shade;

#ifdef VERTEX
void main() {
    vec3 local = position * size.xyz;
    // Strides follow from the place, so that a picture depends on nothing but where actors are.
    float stride = 4.2 * dot(place.xy, vec2(cos(place.w), sin(place.w)));
    local.x += 0.16 * size.z * detail.y * paint.w * sin(stride);
    vec3 ray = place.xyz + axes() * local - eye, normal = axes() * normalize(extra / size.xyz);
    gl_Position = project(ray);
#ifdef SEGMENTATION
    shade = paint.rgb;
#else
    float material = detail.x, range_m = length(ray);
    vec3 albedo = material == PAINT ? paint.rgb : material == TROUSERS ? 0.1 + 0.25 * paint.grb : colour;
    float sunny = max(dot(normal, to_sun), 0.0) + BOUNCE * to_sun.z * (1.0 - abs(normal.z));
    vec3 light = skylight * (0.86 + 0.14 * normal.z) + sunlight * sunny + night_light(ray);
    shade = albedo * light;
    if (material == TAIL_LAMP) {
        shade = mix(vec3(0.45, 0.05, 0.04) * light, vec3(1.0, 0.16, 0.1), max(paint.w, 0.5 * night));
    } else if (material == HEAD_LAMP) {
        shade = mix(0.85 * light, vec3(1.0, 0.97, 0.85), night);
    }
    shade = mix(shade, fog_colour, fog(ray, range_m));
#endif
}
#else
void main() {
#ifdef SEGMENTATION
    pixel = vec4(shade, 1.0);
#else
    pixel = vec4(shade, 0.0);
#endif
}
#endif
#endif
