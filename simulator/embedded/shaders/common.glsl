// Comes before every other shader. Each file holds a VERTEX and a FRAGMENT stage.
// SHADOWS, WET and DARK are defined when the weather needs them, so that others cost less.
// With SEGMENTATION defined, the red of `colour` is a class, and so is the red of each pixel.
// Colours are mixed as displayed, which spares every pixel a gamma curve.

layout(std140) uniform Weather {  // filled by lighting.py
    vec3 to_sun;       float night;
    vec3 sunlight;     float haze;
    vec3 skylight;     float glare;
    vec3 zenith;       float cloudiness;
    vec3 horizon;      float wind;
    vec3 cloud_colour; float damp;
    vec3 fog_colour;   float puddles;
    float fog_per_m, fog_start_m, fog_falloff, rain;
    vec3 cloud_glow;   float sky_gain;
};

layout(std140) uniform Surfaces {  // explained in variation.py
    vec3 road_gain;     float grain;
    vec3 sidewalk_gain; float joints;
    vec3 land_gain;     float paved_land;
    vec3 paint_gain;    float paint_width;
    float paint_gaps, dash_rate, dash_length, kerb_gaps;
    float kerb_height, kerb_face, kerb_top, gloss;
    float wall_gain, pale_walls, plant_gain, shuffle;
    vec3 sidewalk_colour; float kerb_m;  // from here on, the town's own look
    float paint_strength;
};

layout(std140) uniform Frame {  // filled by renderer.py
    vec3 eye;    float time_s;
    vec3 right;  float zoom_x;
    vec3 down;   float zoom_y;
    vec3 ahead;  float pixel_rad;
    vec3 lamps;  float lamps_on;
    vec2 lamps_ahead; float near_m, far_m;
    vec2 shadow_centre, shadow_fall;
    vec2 grid_corner, grid_size_m;
    vec3 skyline; float detail_reach;
};

const float BOUNCE = 0.25;  // the share of sunlight that the ground throws onto walls
const float SURFACES_M = 32.0;  // as in textures/fields.py
const float SHADOW_SIDE_M = 160.0;  // as in shadows.py
const float SHADOW_HEIGHTS_M = 10000.0;  // centred on z = 0

#ifdef VERTEX
#define VARYING out
in vec3 position, colour, detail, extra;

// From the eye to the clip space. The far world sinks, so that it rises into sight and never pops.
vec4 project(vec3 ray) {
    float sunk = max(length(ray.xy) - 125.0, 0.0) / 65.0;
    ray.z -= 30.0 * sunk * sunk;
    float depth = dot(ray, ahead);
    float z = (depth * (far_m + near_m) - 2.0 * far_m * near_m) / (far_m - near_m);
    return vec4(dot(ray, right) * zoom_x, dot(ray, down) * zoom_y, z, depth);
}

// Some of a town's wall colours give way to the sidewalk's.
vec3 wall_colour() {
    float which = fract(dot(colour, vec3(31.0, 17.0, 47.0)) + 9.0 * shuffle);
    return which < pale_walls ? 1.15 * sidewalk_colour * sidewalk_gain : colour * wall_gain;
}
#else
#define VARYING in
out vec4 pixel;  // alpha is how much of it is a mirror, or for blended things, its cover
#endif

// Where a point of the ground lies in its texture.
vec2 surface_spot(vec3 ray) { return (eye.xy + ray.xy) / SURFACES_M + shuffle * vec2(1.0, 7.0); }

// How much water stands where the ground's texture has this height.
float puddle_at(float height) {
    return clamp((0.17 * min(20.0 * puddles, 1.0) + 0.47 * puddles - height) * 16.0, 0.0, 1.0);
}

// A point's place in the shadow map and its depth there, each from 0 to 1.
vec3 shadow_spot(vec3 point) {
    vec2 landing = point.xy + shadow_fall * point.z - shadow_centre;
    return vec3(landing / SHADOW_SIDE_M, -point.z / SHADOW_HEIGHTS_M) + 0.5;
}

// Fog thins with height above the eye.
float fog(vec3 ray, float range_m) {
    float depth = fog_per_m * max(range_m - fog_start_m, 0.0);
    return 1.0 - exp2(-1.44 * depth / (1.0 + fog_falloff * max(ray.z, 0.0)));
}

#ifdef DARK
uniform sampler2D lamplight;

// Street lamps and headlights.
vec3 night_light(vec3 ray) {
    vec3 beam = eye + ray - lamps;
    float along = max(dot(beam.xy, lamps_ahead), 0.0);
    float aside = dot(beam.xy, vec2(-lamps_ahead.y, lamps_ahead.x)) / (1.0 + 0.5 * along);
    float above = max(beam.z - 0.7, 0.0) / (0.5 + 0.12 * along);
    float lit = exp2(-1.6 * aside * aside - above * above) * smoothstep(0.0, 3.0, along);
    lit *= lamps_on / (1.0 + along * along / 350.0);
    float pool = textureLod(lamplight, (eye.xy + ray.xy - grid_corner) / grid_size_m, 0.0).r;
    return vec3(0.8, 0.8, 0.76) * lit + vec3(0.36, 0.3, 0.2) * pool * night;
}
#else
vec3 night_light(vec3 ray) { return vec3(0.0); }
#endif

#if defined(SHADOWS) && defined(FRAGMENT)
uniform sampler2DShadow shadows;

// Shadows fade out before the edge of their map can show.
float sunshine(vec3 ray, float range_m) {
    float lit = texture(shadows, shadow_spot(eye + ray) - vec3(0.0, 0.0, 0.1 / SHADOW_HEIGHTS_M));
    return max(lit, clamp(range_m / 15.0 - 2.9, 0.0, 1.0));
}
#else
float sunshine(vec3 ray, float range_m) { return 1.0; }
#endif
