/* Whom the job may talk to: by default, only to loopback and to itself. */
#pragma once

/* Lets the job reach any IP address. Other programs' Unix sockets stay closed. */
void network_allow(void);
