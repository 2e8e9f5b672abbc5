import work
from flask import Blueprint, Flask
from werkzeug.middleware.dispatcher import DispatcherMiddleware

app, shop = Flask("app"), Flask("shop")
users, inner = Blueprint("users", __name__, url_prefix="/v1/users"), Blueprint("inner", __name__)

app.add_url_rule("/small/<key>", "small", lambda key: work.keep_together(256))
app.add_url_rule("/large/<key>", "large", lambda key: work.keep_together(1024), methods=["POST"])
app.add_url_rule("/stream", "stream", lambda: work.stream(256))
app.add_url_rule("/fail", "fail", lambda: int(work.keep(256)))
inner.add_url_rule("/<key>", "user", lambda key: work.keep(256))
shop.add_url_rule("/items/<key>", "item", lambda key: work.keep(256))

users.register_blueprint(inner, url_prefix="/by")
app.register_blueprint(users)
app.wsgi_app = DispatcherMiddleware(app.wsgi_app, {"/shop": shop})
