// Land, roads and sidewalks. `detail` picks a channel of the texture, and `extra` is the normal.

VARYING vec3 ray, albedo, channel;
VARYING float slant;

#ifdef VERTEX
void main() {
    ray = position - eye;
    albedo = colour;
    channel = detail;
    slant = max(dot(extra, to_sun), 0.0);
    gl_Position = project(ray);
}
#else
uniform sampler2D surfaces;
const float SURFACES_M = 32.0;  // as in textures/fields.py

void main() {
    float range_m = length(ray);
    // The bias keeps the grain that a glancing view would blur away.
    vec4 surface = texture(surfaces, (eye.xy + ray.xy) / SURFACES_M, -0.6);
    float sunny = sunshine(ray, range_m);
    vec3 light = skylight + sunlight * (sunny * slant) + night_light(ray);
    vec3 shade = albedo * light * (2.0 * dot(surface.rgb, channel));
    float mirror = 0.0;
#ifdef WET
    float paved = channel.r + 0.6 * channel.g;
    float puddle = channel.r * clamp((0.62 * sqrt(puddles) - surface.a) * 9.0, 0.0, 1.0);
    shade *= 1.0 - damp * (0.14 + 0.2 * paved) - 0.16 * puddle;
    float glancing = 1.0 - abs(ray.z) / range_m;
    glancing *= glancing;
    mirror = (0.12 + 0.6 * glancing * glancing) * (0.4 * damp * paved + (0.7 - 0.3 * rain) * puddle);
    float glint = max(dot(vec3(ray.xy, -ray.z), to_sun) / range_m, 0.0);
    shade += sunlight * (sunny * damp * paved * 0.012 / (1.03 - glint)) * (0.3 + surface.r);
#endif
    float hidden = fog(ray, range_m);
    pixel = vec4(mix(shade, fog_colour, hidden), mirror * (1.0 - hidden));
}
#endif
