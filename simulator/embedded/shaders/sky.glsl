// The sky, its sun and clouds, and the far skyline: one triangle behind everything.

VARYING vec3 ray;

#ifdef VERTEX
void main() {
    ray = ahead + right * position.x / zoom_x + down * position.y / zoom_y;
    gl_Position = vec4(position.xy, 0.999999, 1.0);
}
#else
uniform sampler2D sky;
const float SKY_RADIUS = 1.05;  // as in textures/fields.py

void main() {
    vec3 way = normalize(ray);
    float up = max(way.z, 0.0);
    vec3 map = textureLod(sky, way.xy / (1.0 + up) / (2.0 * SKY_RADIUS) + 0.5, 0.0).rgb;
    float low = 1.0 - up;
    low *= low;
    vec3 shade = mix(zenith, horizon, low * low);

    float depth = map.r - 0.76 + 0.62 * cloudiness + 0.25 * cloudiness * cloudiness;
    float cloud = clamp(depth * 4.0, 0.0, 1.0);
    shade = mix(shade, cloud_colour * (1.0 - 0.3 * max(depth, 0.0)), cloud);

    float off_sun = 1.0 - dot(way, to_sun);
    float halo = 0.0012 / (off_sun + 0.0002) + haze * 0.1 / (off_sun + 0.1);
    shade += sunlight * halo * (1.0 - 0.6 * cloud);

    float below = clamp(-30.0 * way.z, 0.0, 1.0);
    vec3 land = skyline * 2.0 * mix(map.b, 0.5, below) * (skylight + 0.5 * sunlight);
    shade = mix(shade, mix(land, fog_colour, 0.15), map.g);
    float range_m = min(60.0 / (up + 0.02), 400.0);
    vec3 air = fog_colour + sunlight * glare * 0.2 / (off_sun + 0.2);
    pixel = vec4(mix(shade, air, fog(way * range_m, range_m)), 0.0);
}
#endif
