// Waypoints tell the watcher where a hung kernel is. A deadlock report gives the line itself.
#pragma once

#define WAYPOINT(name)
