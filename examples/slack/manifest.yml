# In Slack, create an app from this manifest and install it. Save its Bot User
# OAuth Token as the destination's token_file, and invite the bot to the channel.
display_information:
  name: alertgate
  description: Posts one message for each incident, and keeps it up to date.
features:
  bot_user:
    display_name: alertgate
oauth_config:
  scopes:
    bot:
      # For chat.postMessage and chat.update. It reads nothing.
      - chat:write
settings:
  # alertgate does not refresh tokens.
  token_rotation_enabled: false
