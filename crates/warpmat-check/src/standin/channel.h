// The stand-in's end of the socket to warpmat. `host/channel.rs` is the other end, and describes the messages.

enum Command : word { RETURN, READ, WRITE, PROBE, DESCRIBE, MARK, MAP, UNMAP, PRINT };

struct Stack {
    word depth, frames[FRAMES];
};

struct Request {
    word call, thread, arguments[ARGUMENTS];
    Stack stack;
};

int channel = -1;
pid_t owner;
pthread_mutex_t channelLock = PTHREAD_MUTEX_INITIALIZER;
thread_local volatile bool inCall;

// Raw system calls, since the sanitizer would check the buffers of `read` and `write`.
size_t transfer(long call, const void *data, size_t size) {
    for (;;) {
        long done = syscall(call, channel, data, size);
        if (done > 0) return done;
        if (done == 0 || errno != EINTR) _exit(125);
    }
}

void send(const void *data, size_t size) {
    for (size_t sent = 0; sent < size;) sent += transfer(SYS_write, (const char *)data + sent, size - sent);
}

void receive(void *data, size_t size) {
    static char buffer[4096];
    static size_t next, end;
    for (char *to = (char *)data, *last = to + size; to < last;) {
        if (next < end) *to++ = ((volatile char *)buffer)[next++];
        else if (size_t(last - to) >= sizeof(buffer)) to += transfer(SYS_read, to, last - to);
        else next = 0, end = transfer(SYS_read, buffer, sizeof(buffer));
    }
}

// Each frame is an address inside the instruction that was running there.
Stack currentStack() {
    Stack stack = {};
    _Unwind_Backtrace(
        [](_Unwind_Context *context, void *into) {
            Stack &stack = *(Stack *)into;
            int interrupted;
            word address = _Unwind_GetIPInfo(context, &interrupted);
            stack.frames[stack.depth++] = interrupted ? address : address - 1;
            return stack.depth < FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
        },
        &stack);
    return stack;
}

void describe(word address) {
    struct {
        word kind, start, size;
        char name[64];
        word origin[8];
    } buffer = {};
    char kind = *__asan_locate_address((void *)address, buffer.name, sizeof(buffer.name), (void **)&buffer.start, &buffer.size);
    int thread;
    if (kind == 'h' && buffer.size) __asan_get_alloc_stack((void *)address, (void **)buffer.origin, 8, &thread);
    buffer.kind = kind;
    send(&buffer, sizeof(buffer));
}

void print(size_t size) {
    char text[4096];
    for (size_t part; size > 0; size -= part) {
        part = size < sizeof(text) ? size : sizeof(text);
        receive(text, part);
        fwrite_unlocked(text, 1, part, stdout);
    }
}

// Obeys warpmat until it gives the call's result.
int serve() {
    for (;;) {
        struct {
            word command, address, size, option;
        } next;
        receive(&next, sizeof(next));
        word answer;
        switch (next.command) {
        case RETURN: return next.option;
        case READ: send((void *)next.address, next.size); break;
        case WRITE: receive((void *)next.address, next.size); break;
        case PROBE: answer = usableBytes(next.address, next.size, next.option), send(&answer, sizeof(answer)); break;
        case DESCRIBE: describe(next.address); break;
        case MARK: mark(next.address, next.size, next.option & 0xff, next.option >> 8); break;
        case MAP: answer = map(next.address, next.size), send(&answer, sizeof(answer)); break;
        case UNMAP: unmap(next.address, next.size); break;
        case PRINT: print(next.size); break;
        }
    }
}

struct Arguments {
    word values[ARGUMENTS];
};

int forwardFrom(const Stack &stack, word call, const Arguments &arguments) {
    if (getpid() != owner) return cudaErrorInitializationError;  // as CUDA answers after a fork
    static word threads;
    static thread_local word thread = __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);
    Request request = {call, thread, {}, stack};
    for (int i = 0; i < ARGUMENTS; i++) request.arguments[i] = arguments.values[i];
    int savedErrno = errno;
    inCall = true;
    pthread_mutex_lock(&channelLock);
    send(&request, sizeof(request));
    int result = serve();
    pthread_mutex_unlock(&channelLock);
    inCall = false;
    errno = savedErrno;
    return result;
}

__attribute__((noinline)) int forward(word call, const Arguments &arguments) {
    return forwardFrom(currentStack(), call, arguments);
}
