/* A process that does nothing, to show the cost of starting and ending. */
int main(void) { return 0; }
