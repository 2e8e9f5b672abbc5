import work
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import include, path, re_path

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
    MIDDLEWARE=["django.middleware.common.CommonMiddleware"],
)


def view(function, kib):
    return lambda request, **keys: HttpResponse(function(kib))


def async_view(kib):
    async def respond(request):
        return HttpResponse(await work.keep_in_turns(kib))

    return respond


urlpatterns = [
    path("small/<key>", view(work.keep_together, 256)),
    path("large/<key>", view(work.keep_together, 1024)),
    path("small_async", async_view(256)),
    path("large_async", async_view(1024)),
    path("stream", lambda request: StreamingHttpResponse(work.stream(256))),
    path("fail", lambda request: int(work.keep(256))),
    path("v1/users/", include([path("by/<key>", view(work.keep, 256))])),
    re_path(r"^shop/(?P<tenant>\w+)/items/\w+$", view(work.keep, 256)),
]
wsgi, asgi = get_wsgi_application(), get_asgi_application()
