/* Whom the job may talk to: by default, only to itself. Any other listener on this machine may be a
 * proxy, a tunnel, a tracker or a database, so loopback as such is not safe. */
#pragma once

/* Lets the job reach any IP address. Other programs' Unix sockets stay closed. */
void network_allow(void);
