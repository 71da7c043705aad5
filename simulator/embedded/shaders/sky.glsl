// The sky, its sun and clouds, and the far skyline: one triangle behind everything.

VARYING vec3 ray;
flat VARYING vec3 sun;

#ifdef VERTEX
void main() {
    ray = ahead + right * position.x / zoom_x + down * position.y / zoom_y;
    // Turning the ray and the sun together turns the clouds and the skyline.
    float c = cos(60.0 * shuffle), s = sin(60.0 * shuffle);
    sun = to_sun;
    sun.xy *= mat2(c, s, -s, c);
    ray.xy *= mat2(c, s, -s, c);
    gl_Position = vec4(position.xy, 0.999999, 1.0);
}
#else
uniform sampler2D sky;
const float SKY_RADIUS = 1.05;  // as in textures/fields.py
const float SKY_TAG = 11.0, TERRAIN_TAG = 10.0;  // as in scenarios/segmentation.py

void main() {
    vec3 way = normalize(ray);
    float up = max(way.z, 0.0);
    vec3 map = textureLod(sky, way.xy / (1.0 + up) / (2.0 * SKY_RADIUS) + 0.5, 0.0).rgb;
#ifdef SEGMENTATION
    pixel = vec4((map.g < 0.5 ? SKY_TAG : TERRAIN_TAG) / 255.0, 0.0, 0.0, 1.0);
#else
    float low = 1.0 - up;
    low *= low;
    vec3 shade = mix(zenith, horizon, low * low);

    float depth = map.r - 0.76 + 0.62 * cloudiness + 0.25 * cloudiness * cloudiness;
    float cloud = clamp(depth * 4.0, 0.0, 1.0);
    float off_sun = 1.0 - dot(way, sun), towards = 0.3 / (off_sun + 0.3);
    // Thick cloud is dark, but the few of a fair day are lit from the side.
    float lightness = max(1.65 - 1.3 * map.r, 1.2 - 3.0 * cloudiness);
    vec3 clouds = (cloud_colour + cloud_glow * towards) * lightness;
    shade = mix(shade, clouds, cloud) * sky_gain;

#ifdef SHADOWS
    float halo = 0.0012 / (off_sun + 0.0002) + haze * 0.1 / (off_sun + 0.1);
    shade += (sunlight + sunlight.r) * 0.5 * halo * (1.0 - 0.6 * cloud);
#endif

    float below = clamp(-30.0 * way.z, 0.0, 1.0);
    vec3 land = skyline * 2.0 * mix(map.b, 0.5, below) * (skylight + 0.3 * sunlight) * plant_gain;
    shade = mix(shade, mix(land, fog_colour, 0.15), map.g);
    float range_m = min(60.0 / (up + 0.02), 400.0);
    vec3 air = fog_colour + (sunlight * glare + cloud_glow) * (0.8 * towards);
    pixel = vec4(mix(shade, air, fog(way * range_m, range_m)), 0.0);
#endif
}
#endif
