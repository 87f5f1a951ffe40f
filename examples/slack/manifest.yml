# In Slack, create an app from this manifest and install it. Save its Bot User
# OAuth Token as the destination's token_file, and invite the bot to the channel.
# The buttons need one more secret: see docs/getting-started.md.
display_information:
  name: alertgate
  description: Posts one message for each incident, and keeps it up to date.
features:
  bot_user:
    display_name: alertgate
oauth_config:
  scopes:
    bot:
      # For chat.postMessage, chat.update and chat.postEphemeral. It reads nothing.
      - chat:write
settings:
  interactivity:
    is_enabled: true
    # For signed requests, set this and turn Socket Mode off.
    # request_url: https://alertgate.example.com/slack/actions
  socket_mode_enabled: true
  # alertgate does not refresh tokens.
  token_rotation_enabled: false
